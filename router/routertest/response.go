package routertest

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
)

// A Response is a completely read HTTP response. Its assertions may be called from any goroutine.
type Response struct {
	Status int
	Header http.Header
	Body   []byte

	t       testing.TB
	request string
}

// ExpectStatus checks the status, and that the body contains each of phrases.
func (r Response) ExpectStatus(status int, phrases ...string) Response {
	r.t.Helper()
	if r.Status != status {
		r.t.Errorf("%.200s: status %d, expected %d: %.500s", r.request, r.Status, status, r.Body)
	}
	for _, phrase := range phrases {
		if !bytes.Contains(r.Body, []byte(phrase)) {
			r.t.Errorf("%.200s: body does not contain %q: %.500s", r.request, phrase, r.Body)
		}
	}
	return r
}

// ExpectHeader checks a header. An empty value expects the header to be absent.
func (r Response) ExpectHeader(name, value string) Response {
	r.t.Helper()
	if actual := r.Header.Get(name); actual != value {
		r.t.Errorf("%.200s: %s is %.200q, expected %.200q (status %d)", r.request, name, actual, value, r.Status)
	}
	return r
}

// ExpectRedirect checks for a 302 to url.
func (r Response) ExpectRedirect(url string) Response {
	r.t.Helper()
	return r.ExpectStatus(http.StatusFound).ExpectHeader("Location", url)
}

// Decode unmarshals the JSON body into target.
func (r Response) Decode(target any) {
	r.t.Helper()
	if err := json.Unmarshal(r.Body, target); err != nil {
		r.t.Errorf("%.200s: decode body: %v: %.500s", r.request, err, r.Body)
	}
}

// GetField returns a top-level field of the JSON body as text, or "" if it is absent.
func (r Response) GetField(field string) string {
	r.t.Helper()
	var fields map[string]any
	r.Decode(&fields)
	switch value := fields[field].(type) {
	case nil:
		return ""
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	default:
		return fmt.Sprint(value)
	}
}

// CountStatuses calls send concurrently with each index below requestCount, and counts the responses by status.
func CountStatuses(requestCount int, send func(index int) Response) map[int]int {
	var mu sync.Mutex
	var requests sync.WaitGroup
	countByStatus := map[int]int{}
	for index := range requestCount {
		requests.Go(func() {
			status := send(index).Status
			mu.Lock()
			defer mu.Unlock()
			countByStatus[status]++
		})
	}
	requests.Wait()
	return countByStatus
}
