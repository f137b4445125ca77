package certificate

import (
	"encoding/pem"
	"testing"
)

func TestIsTruncatedDetectsEveryPrefix(t *testing.T) {
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: make([]byte, 100)}))
	for length := range len(certificate) + 1 {
		isComplete := length == 0 || length >= len(certificate)-1 // the last newline is optional
		if isTruncated([]byte(certificate+certificate[:length])) == isComplete {
			t.Errorf("isTruncated is wrong for a chain that ends in %q", certificate[:length])
		}
	}
	if isTruncated([]byte(certificate + "---\nA remark, as openssl prints\n")) {
		t.Error("text after the chain counts as truncation")
	}
}
