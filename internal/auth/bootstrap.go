package auth

import (
	"context"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"

	"terse/shard"
)

// AdminOwner owns the first token, and any token supplied in TERSE_ADMIN_TOKEN.
const AdminOwner = "admin"

const (
	bootstrapKey = shard.ControlPrefix + "auth/founding"
	// suppliedIDsKey has a row for each supplied token: its ID, by fingerprint.
	suppliedIDsKey = shard.ControlPrefix + "auth/supplied"

	// A supplied token may be guessable, so its stored fingerprint is a slow hash.
	fingerprintIterations = 100_000
	fingerprintLength     = 16
	// minStrongSecretLength is the length below which a supplied token causes a warning.
	minStrongSecretLength = 20
	// maxSuppliedLength leaves a supplied token short enough for a request header.
	maxSuppliedLength = 1024
)

// startupActor is the audit actor of the changes that a starting node makes. Its name is not a valid owner.
var startupActor = Principal{Owner: "(terse serve)"}

// FirstAdmin is the admin token that is available to a starting node, if any.
type FirstAdmin struct {
	// Token is the supplied token, or else the one in the file if that is still valid.
	Token string
	// Created reports that this start created the token.
	Created bool
	// Path is the file that holds Token. It is empty for a supplied token.
	Path string
}

// A bootstrapRecord is written once, by a cluster's first start.
type bootstrapRecord struct {
	Salt  string  `json:"salt"`
	Token *record `json:"token,omitzero"` // nil if that start had a supplied token
}

type suppliedToken struct {
	id   string
	hash digest
}

// Bootstrap creates or loads the admin token. Call it after node.Start, before serving.
//
// A first start writes a token to a temporary file, stores the bootstrapRecord by
// compare-and-swap, inserts the token, and renames the file. The compare-and-swap picks
// one node's token. Every start repeats the last two steps for that token, which
// completes a first start that crashed.
//
// A supplied token works only on nodes that were started with it, so unsetting or
// changing it withdraws it. The store has a record of it only so that it can be revoked.
func (t *Tokens) Bootstrap(ctx context.Context, dataDirectory, supplied string) (FirstAdmin, error) {
	supplied = strings.TrimSpace(supplied)
	if len(supplied) > maxSuppliedLength || strings.ContainsFunc(supplied, isASCIIControl) {
		return FirstAdmin{}, fmt.Errorf("TERSE_ADMIN_TOKEN must be one line of at most %d bytes", maxSuppliedLength)
	}
	file := tokenFile{dataDirectory}
	bootstrap, err := t.getOrCreateBootstrap(ctx, file, supplied == "")
	if err != nil {
		return FirstAdmin{}, fmt.Errorf("creating the admin token: %w", err)
	}
	created := false
	if bootstrap.Token != nil {
		if err := t.insertToken(ctx, startupActor, *bootstrap.Token); err != nil {
			return FirstAdmin{}, fmt.Errorf("storing the admin token: %w", err)
		}
		created, err = file.commitTempFile(bootstrap.Token.ID)
		if err != nil {
			return FirstAdmin{}, fmt.Errorf("saving the admin token: %w", err)
		}
	}
	file.removeTempFiles()
	if supplied != "" {
		return FirstAdmin{Token: supplied}, t.acceptSupplied(ctx, supplied, bootstrap.Salt)
	}
	saved := file.readToken()
	if !t.isAdminToken(ctx, saved) {
		return FirstAdmin{}, nil
	}
	return FirstAdmin{Token: saved, Created: created, Path: file.getPath()}, nil
}

func isASCIIControl(char rune) bool { return char <= unicode.MaxASCII && unicode.IsControl(char) }

func (t *Tokens) isAdminToken(ctx context.Context, secret string) bool {
	principal, err := t.Authenticate(ctx, secret)
	return err == nil && principal.IsAdmin()
}

func (t *Tokens) getOrCreateBootstrap(ctx context.Context, file tokenFile, withToken bool) (bootstrapRecord, error) {
	row, err := shard.Update(ctx, t.store, bootstrapKey, "", func(row *shard.Row) (err error) {
		if row.Exists() {
			return shard.ErrUnchanged
		}
		proposal := bootstrapRecord{Salt: rand.Text()}
		if withToken {
			token, secret := issueToken(t.newAdminToken("first start"))
			proposal.Token = &token
			if err := file.writeTempFile(token.ID, secret); err != nil {
				return err
			}
		}
		row.Value, err = json.Marshal(proposal)
		return err
	})
	var bootstrap bootstrapRecord
	if err == nil {
		err = json.Unmarshal(row.Value, &bootstrap)
	}
	return bootstrap, err
}

// acceptSupplied makes this node accept secret as an admin token. A token that Terse
// issued gets no second record, because that would outlive the revocation of the first.
func (t *Tokens) acceptSupplied(ctx context.Context, secret, salt string) error {
	id, hasTokenFormat := parseTokenID(secret)
	if !hasTokenFormat {
		return t.registerSupplied(ctx, secret, salt)
	}
	_, isIssued, err := t.findToken(ctx, id)
	switch {
	case err != nil:
		return err
	case !isIssued:
		return t.registerSupplied(ctx, secret, salt)
	case !t.isAdminToken(ctx, secret):
		t.log.Warn("TERSE_ADMIN_TOKEN is an issued token that is expired, revoked or not an admin's: supply another",
			"id", id)
	}
	return nil
}

// registerSupplied gives secret the same ID on all nodes and across restarts, so that
// its revocation is permanent.
func (t *Tokens) registerSupplied(ctx context.Context, secret, salt string) error {
	fingerprint, err := pbkdf2.Key(sha256.New, secret, []byte(salt), fingerprintIterations, fingerprintLength)
	if err != nil {
		return err
	}
	row, err := shard.Update(ctx, t.store, suppliedIDsKey, string(fingerprint), func(row *shard.Row) error {
		if row.Exists() {
			return shard.ErrUnchanged
		}
		row.Value = []byte(newID())
		return nil
	})
	if err != nil {
		return err
	}
	token := t.newAdminToken("TERSE_ADMIN_TOKEN")
	token.ID = string(row.Value)
	if err := t.insertToken(ctx, startupActor, record{Token: token}); err != nil {
		return err
	}
	t.supplied.Store(&suppliedToken{id: token.ID, hash: hashSecret(secret)})

	stored, _ := t.table.Get(token.ID)
	if stored.isRevoked() {
		t.log.Warn("this TERSE_ADMIN_TOKEN was revoked and does not work: supply another", "id", token.ID)
	} else if len(secret) < minStrongSecretLength {
		t.log.Warn("TERSE_ADMIN_TOKEN is short enough to guess: " +
			"use a long random one wherever others can reach this node")
	}
	return nil
}

func (t *Tokens) newAdminToken(name string) Token {
	return Token{Owner: AdminOwner, Role: Admin, Name: name, CreatedAt: t.getTimestamp()}
}
