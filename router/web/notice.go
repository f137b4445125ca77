package web

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"sync"

	"terse/internal/retrytoken"
)

// A Notice is a page with one message for a visitor. It uses no asset, because
// custom domains serve none.
type Notice struct {
	Status              int
	Title, Text, Advice string
	// Button, if set, labels a form that posts to the same URL. AskPassword adds a password field to it.
	Button      string
	AskPassword bool
	// Referrer, if set, is posted back with the form.
	Referrer string
	// Home, if set, labels a link to the app.
	Home string
}

//go:embed templates/notice.css
var noticeStyle string

var loadNoticeTemplate = newTemplateLoader("notice.html")

// GetNoticePolicy is the Content-Security-Policy of a Notice. It has no
// form-action, which would also restrict where a link's password form redirects.
var GetNoticePolicy = sync.OnceValue(func() string {
	styleHash := sha256.Sum256([]byte(noticeStyle))
	return "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(styleHash[:]) +
		"'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
})

// Style is the page's stylesheet.
func (Notice) Style() template.CSS { return template.CSS(noticeStyle) }

// GenerateRetryToken returns the token that makes repeated submissions of one form a single use.
func (Notice) GenerateRetryToken() string { return retrytoken.Generate() }

// Render writes the page.
func (n Notice) Render(w io.Writer) error { return loadNoticeTemplate().Execute(w, n) }
