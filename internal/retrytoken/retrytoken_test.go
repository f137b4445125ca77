package retrytoken

import (
	"strings"
	"testing"

	"terse/internal/problem"
)

func TestParseDistinguishesGeneratedTokens(t *testing.T) {
	token := Generate()
	first, err := Parse(token)
	if err != nil || len(first) != DigestSize {
		t.Fatalf("Parse(%q) = %x, %v, expected %d bytes", token, first, err, DigestSize)
	}
	if repeated, _ := Parse(token); repeated != first {
		t.Errorf("Parse(%q) returned %x, then %x", token, first, repeated)
	}
	if other, _ := Parse(Generate()); other == first {
		t.Errorf("two generated tokens have the digest %x", first)
	}
}

func TestParseReturnsEmptyDigestWithoutToken(t *testing.T) {
	if digest, err := Parse(""); digest != "" || err != nil {
		t.Errorf(`Parse("") = %x, %v, expected an empty digest`, digest, err)
	}
}

func TestParseRejectsLengthOutOfRange(t *testing.T) {
	for _, length := range []int{1, MinLength - 1, MaxLength + 1} {
		if _, err := Parse(strings.Repeat("x", length)); problem.KindOf(err) != problem.Invalid {
			t.Errorf("Parse of %d bytes returned %v, expected an Invalid problem", length, err)
		}
	}
}
