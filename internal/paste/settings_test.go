package paste

import (
	"strings"
	"testing"
)

func TestSettingsValidate(t *testing.T) {
	t.Parallel()
	if err := DefaultSettings().Validate(); err != nil {
		t.Error(err)
	}
	if err := (Settings{}).Validate(); err == nil || !strings.Contains(err.Error(), "pastes.max_size") {
		t.Errorf("Validate of empty settings returned %v, expected a pastes.max_size error", err)
	}
}
