package names

import (
	"testing"

	"pgregory.net/rapid"

	"terse/internal/testutil"
)

func TestEscapeOwnerSuffixIsValidAndInjective(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.StringOfN(rapid.RuneFrom([]rune("=3D|7C\né")), 1, 3, -1)
		first := texts.Draw(t, "first")
		second := texts.Draw(t, "second")
		testutil.RequireNoError(t, ValidateOwner("oidc:"+EscapeOwnerSuffix(first)))
		if first != second && EscapeOwnerSuffix(first) == EscapeOwnerSuffix(second) {
			t.Fatalf("%q and %q both became %q, expected different encodings", first, second, EscapeOwnerSuffix(first))
		}
	})
}
