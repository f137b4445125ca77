package paste

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"terse/internal/idempotency"
	"terse/internal/password"
	"terse/internal/problem"
	"terse/internal/units"
)

// Visibility says who may read a paste.
type Visibility string

// The visibilities.
const (
	Public  Visibility = "public"  // anyone with the URL
	Private Visibility = "private" // its owner, and admins
)

// A Paste describes a text.
type Paste struct {
	ID          string     `json:"id"`
	Owner       string     `json:"owner"`
	Title       string     `json:"title,omitzero"`
	Language    string     `json:"language,omitzero"`
	Visibility  Visibility `json:"visibility"`
	Burn        bool       `json:"burn,omitzero"`
	HasPassword bool       `json:"hasPassword,omitzero"`
	Size        int64      `json:"size"`
	SHA256      string     `json:"sha256,omitzero"`
	CreatedAt   time.Time  `json:"createdAt"`
	ExpiresAt   time.Time  `json:"expiresAt"`
}

// Options are the parameters of a create, other than the text.
type Options struct {
	units.Expiry
	Visibility Visibility `json:"visibility,omitzero"`
	RequestKey string     `json:"requestKey,omitzero"`
	Title      string     `json:"title,omitzero"`
	Language   string     `json:"language,omitzero"`
	Burn       bool       `json:"burn,omitzero"`
	Password   string     `json:"password,omitzero"`
	// SHA256, if set, is the expected digest of the text, in hex.
	SHA256 string `json:"sha256,omitzero"`
}

// A CreateRequest is a paste to be created.
type CreateRequest struct {
	Options
	Text io.Reader
	// Size is the length of Text, or -1 if that is not known.
	Size int64
	// FileName, if set, is the default title.
	FileName string
	// Trailer, if set, is called after Text is read, to add the options that follow it.
	Trailer func(*Options) error
}

// applyDefaultTitle ignores a FileName that is not a valid title, means standard
// input, or could be the secret ID of another paste.
func (r *CreateRequest) applyDefaultTitle() {
	if r.Title != "" || r.FileName == "" || r.FileName == "-" || isValidID(r.FileName) {
		return
	}
	candidate := Options{Title: r.FileName}
	if candidate.validate() == nil {
		r.Title = r.FileName
	}
}

// maxTitleLength, in characters, fits any file name and keeps the record small.
const maxTitleLength = 256

var languagePattern = regexp.MustCompile(`^[\w+#./ -]{1,40}$`)

func (o *Options) validate() error {
	switch {
	case o.Visibility != "" && o.Visibility != Public && o.Visibility != Private:
		return problem.NewFieldError("visibility", "visibility must be %q or %q", Public, Private)
	case utf8.RuneCountInString(o.Title) > maxTitleLength:
		return problem.NewFieldError("title", "a title is limited to %d characters", maxTitleLength)
	case !utf8.ValidString(o.Title) || strings.ContainsFunc(o.Title, unicode.IsControl):
		return problem.NewFieldError("title", "a title must be UTF-8 without control characters")
	case o.Language != "" && !languagePattern.MatchString(o.Language):
		return problem.NewFieldError("language", "a language is a name such as go or c++, of at most 40 characters")
	case len(o.RequestKey) > idempotency.MaxKeyLength:
		return problem.NewFieldError("requestKey", "a request key is limited to %d bytes", idempotency.MaxKeyLength)
	}
	return password.Validate(o.Password)
}

// verifyDigest compares o.SHA256, if it is set, with the raw digest of the received text.
func (o *Options) verifyDigest(digest string) error {
	if o.SHA256 == "" {
		return nil
	}
	actual := hex.EncodeToString([]byte(digest))
	if !strings.EqualFold(o.SHA256, actual) {
		return problem.NewFieldError("sha256", "the received text has a different SHA-256, %s", actual)
	}
	return nil
}

// computeFingerprint identifies a request for idempotency. It covers only whether there
// is a password: storing a fast hash of the password would defeat the slow hash.
func (o *Options) computeFingerprint(digest string) [sha256.Size]byte {
	var expiresAt, expiresIn string
	if o.ExpiresAt != nil {
		expiresAt = o.ExpiresAt.UTC().Format(time.RFC3339Nano)
	}
	if o.ExpiresIn != nil {
		expiresIn = o.ExpiresIn.String()
	}
	return sha256.Sum256(encoder{}.
		appendText(digest).
		appendInt(packFlags(o.Visibility == Private, o.Burn, o.Password != "")).
		appendText(expiresAt, expiresIn, o.Title, o.Language))
}
