package wire_test

import (
	"bytes"
	"testing"

	"terse/internal/wire"
)

func FuzzRoundTrip(f *testing.F) {
	f.Add(int64(-1), []byte("text"))
	f.Add(int64(300), []byte{})
	f.Fuzz(func(t *testing.T, n int64, text []byte) {
		value := wire.AppendBytes(wire.AppendInt(nil, n), text)
		fields := wire.NewReader(value)
		if fields.Int() != n || !bytes.Equal(fields.Bytes(), text) || fields.HasMore() {
			t.Fatalf("%x does not decode to the encoded fields", value)
		}
		if fields.Int() != 0 || fields.Text() != "" || fields.Err() != nil {
			t.Error("fields past the end were not zero, or caused an error")
		}
		truncated := wire.NewReader(value[:len(value)-1])
		truncated.Int()
		if len(text) > 0 && (truncated.Bytes() != nil || truncated.Err() == nil) {
			t.Error("Bytes read a truncated string, expected nil and ErrCorrupt")
		}
		for arbitrary := wire.NewReader(text); arbitrary.HasMore(); {
			arbitrary.Bytes() // must neither panic nor loop
		}
	})
}
