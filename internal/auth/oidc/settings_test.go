package oidc

import (
	"strings"
	"testing"

	"terse/internal/auth/oidc/oidctest"
	"terse/internal/testutil"
)

func TestValidateAcceptsDefaults(t *testing.T) {
	t.Parallel()
	testutil.RequireNoError(t, DefaultSettings().Validate())
}

func TestValidateRejectsInvalidSettings(t *testing.T) {
	t.Parallel()
	server := oidctest.NewServer(t)
	for expected, edit := range map[string]func(*Settings){
		"oidc.issuer":             func(s *Settings) { s.Issuer = "" },
		"https":                   func(s *Settings) { s.Issuer = "http://example.com" },
		"oidc.audience":           func(s *Settings) { s.Audience = "" },
		"not mapped":              func(s *Settings) { s.Roles, s.Subjects = nil, nil },
		"oidc.roles":              func(s *Settings) { s.Roles["staff"] = "root" },
		"duplicate subject":       func(s *Settings) { s.Subjects[1].Subject = "boss" },
		"owner must":              func(s *Settings) { s.Subjects[1].Owner = "" },
		"oidc.client_secret_file": func(s *Settings) { s.ClientSecretFile = "absent" },
	} {
		settings := newTestSettings(server)
		edit(&settings)
		if err := settings.Validate(); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("Validate returned %v, expected an error with %q", err, expected)
		}
	}
}

func TestValidateRejectsInvalidScopes(t *testing.T) {
	t.Parallel()
	settings := newTestSettings(oidctest.NewServer(t))
	for scope, clientID := range map[string]string{"email offline_access": "app", "": "app", "offline_access": ""} {
		settings.Scopes = []string{scope}
		settings.ClientID = clientID
		if err := settings.Validate(); err == nil || !strings.Contains(err.Error(), "oidc.scopes") {
			t.Errorf("scope %q with client_id %q returned %v, expected an oidc.scopes error", scope, clientID, err)
		}
	}
}
