package conn

import (
	"io"
	"testing"
)

func TestLastResponseIsDeliveredDespiteUnreadInput(t *testing.T) {
	t.Parallel()
	server, client := connectPair(t, "GET, and more")
	_, _ = server.Read(make([]byte, 3))
	server.MarkLastResponse()
	_, _ = io.WriteString(server, "response")
	_ = server.Close()
	if data, err := io.ReadAll(client); string(data) != "response" {
		t.Errorf(`ReadAll = %q, %v, expected "response"`, data, err)
	}
}
