package request

import (
	"bytes"
	"cmp"
	"net/url"

	"terse/internal/password"
	"terse/internal/problem"
	"terse/internal/retrytoken"
)

const (
	// PasswordHeader carries the password of a link or paste.
	PasswordHeader = "Terse-Password"
	// RetryTokenField is the hidden field of the form in notice.html that carries the retry token.
	RetryTokenField = "retryToken"
)

// Credentials are what a visitor presents to a protected link or paste.
type Credentials struct {
	Attempt    password.Attempt
	RetryToken retrytoken.Digest
}

// ParseCredentials takes the password and the retry token from the request's
// headers, or else from form, which may be nil.
func (c *Context) ParseCredentials(form url.Values, proxies TrustedProxies) (Credentials, error) {
	retryToken, err := retrytoken.Parse(cmp.Or(c.GetIdempotencyKey(), form.Get(RetryTokenField)))
	if err != nil {
		return Credentials{}, err
	}
	attempt := password.Attempt{
		Password: cmp.Or(c.GetHeader(PasswordHeader), form.Get("password")),
		From:     proxies.GetClientAddress(c.RequestCtx),
	}
	return Credentials{Attempt: attempt, RetryToken: retryToken}, nil
}

// ReadCredentialsForm returns the fields of a posted JSON object or form. It
// does not read the body of a request that has its password in a header.
func (c *Context) ReadCredentialsForm() (url.Values, error) {
	if c.GetHeader(PasswordHeader) != "" || !c.IsPost() {
		return nil, nil
	}
	body, err := c.ReadBody()
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		var fields struct {
			Password string `json:"password"`
		}
		err := DecodeJSON(body, &fields)
		return url.Values{"password": {fields.Password}}, err
	}
	form, err := url.ParseQuery(string(body))
	if err != nil {
		return nil, problem.New(problem.Invalid, "the body is neither a JSON object nor a form")
	}
	return form, nil
}
