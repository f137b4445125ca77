package request

import (
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"terse/internal/testutil"
	"terse/shard/control"
)

func TestWriteOutcomeKeepsFieldsOfUnconfirmedChange(t *testing.T) {
	outcome := control.Outcome{
		UnacknowledgedNodes: []string{"b"},
		StaleUntil:          time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	const prefix = `{"staleUntil":"2030-01-01T00:00:00Z","silentNodes":["b"]`
	for expected, value := range map[string]any{
		prefix + "}\n":                nil,
		prefix + `,"url":"u"}` + "\n": map[string]string{"url": "u"},
	} {
		c := NewContext(&fasthttp.RequestCtx{})
		testutil.RequireNoError(t, c.WriteOutcome(fasthttp.StatusOK, value, outcome))
		if body := string(c.Response.Body()); body != expected || c.Response.StatusCode() != fasthttp.StatusAccepted {
			t.Errorf("response = %d %q, expected 202 %q", c.Response.StatusCode(), body, expected)
		}
	}
}
