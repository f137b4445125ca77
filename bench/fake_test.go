package bench

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
)

// A fakeService implements the part of the API that a run needs, with injectable faults.
type fakeService struct {
	server *httptest.Server

	mu                          sync.Mutex
	links, pastes               map[string]string
	clicks                      map[string]int
	createCount, visitCount     int
	tokenCount, connectionCount int

	// onVisit runs under mu, and may respond instead of the service.
	onVisit                                 func(w http.ResponseWriter, key string) (hasResponded bool)
	repeatsKeys, losesLinks, corruptsPastes bool
	// hangsOnVisits blocks each visit until its client disconnects.
	hangsOnVisits bool
}

type object = map[string]any

// A fakeRequest has the path parameter and the body of a request.
type fakeRequest struct {
	writer http.ResponseWriter
	key    string
	body   []byte
}

// A fakeHandler runs under mu. Its response is a string, an object, or nil if it has written its own.
type fakeHandler func(fakeRequest) (status int, response any)

func startFakeService(t *testing.T) *fakeService {
	f := &fakeService{links: map[string]string{}, pastes: map[string]string{}, clicks: map[string]int{}}
	mux := http.NewServeMux()
	for pattern, handler := range f.getRoutes() {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { f.serve(w, r, handler) })
	}
	f.server = httptest.NewUnstartedServer(mux)
	f.server.Config.ConnState = f.countConnection
	f.server.Start()
	t.Cleanup(f.server.Close)
	return f
}

func (f *fakeService) serve(w http.ResponseWriter, r *http.Request, handler fakeHandler) {
	body, _ := io.ReadAll(r.Body)
	if f.hangsOnVisits && r.Pattern == "GET /{key}" {
		<-r.Context().Done()
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	status, response := handler(fakeRequest{writer: w, key: r.PathValue("key"), body: body})
	switch response := response.(type) {
	case string:
		w.WriteHeader(status)
		_, _ = io.WriteString(w, response)
	case object:
		w.WriteHeader(status)
		_ = json.MarshalWrite(w, response)
	}
}

// startSecondNode returns the URL of another node of the same service.
func (f *fakeService) startSecondNode(t *testing.T) string {
	node := httptest.NewServer(f.server.Config.Handler)
	t.Cleanup(node.Close)
	return node.URL
}

func (f *fakeService) countConnection(_ net.Conn, state http.ConnState) {
	if state == http.StateNew {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.connectionCount++
	}
}

func (f *fakeService) getRoutes() map[string]fakeHandler {
	respondIfExists := func(value string, response any) (int, any) {
		if value == "" {
			return 404, ""
		}
		return 200, response
	}
	return map[string]fakeHandler{
		"POST /v1/tokens": func(fakeRequest) (int, any) {
			f.tokenCount++
			return 201, object{"id": "id", "token": "secret"}
		},
		"DELETE /v1/tokens/{key}": func(fakeRequest) (int, any) {
			f.tokenCount--
			return 204, ""
		},
		"DELETE /v1/links/{key}": func(r fakeRequest) (int, any) {
			delete(f.links, r.key)
			return 204, ""
		},
		"DELETE /pastes/{key}": func(r fakeRequest) (int, any) {
			delete(f.pastes, r.key)
			return 204, ""
		},
		"GET /v1/me":    func(fakeRequest) (int, any) { return 200, object{} },
		"GET /v1/links": func(fakeRequest) (int, any) { return 200, object{"links": []object{{"url": f.links["k1"]}}} },
		"GET /v1/links/{key}": func(r fakeRequest) (int, any) {
			return respondIfExists(f.links[r.key], object{"url": f.links[r.key]})
		},
		"GET /v1/links/{key}/stats": func(r fakeRequest) (int, any) {
			return respondIfExists(f.links[r.key], object{"clicks": f.clicks[r.key]})
		},
		"GET /pastes/{key}": func(r fakeRequest) (int, any) {
			return respondIfExists(f.pastes[r.key], f.pastes[r.key])
		},
		"POST /v1/links":       f.handleCreate,
		"POST /v1/links/batch": f.handleBatch,
		"POST /pastes":         f.handleUpload,
		"GET /{key}":           f.handleVisit,
	}
}

func (f *fakeService) handleCreate(r fakeRequest) (int, any) {
	var link map[string]string
	_ = json.Unmarshal(r.body, &link)
	return 201, f.createLink(link["url"])
}

func (f *fakeService) handleBatch(r fakeRequest) (int, any) {
	var batch map[string][]map[string]string
	_ = json.Unmarshal(r.body, &batch)
	var results []object
	for _, link := range batch["links"] {
		results = append(results, object{"status": 201, "link": f.createLink(link["url"])})
	}
	return 200, object{"results": results}
}

func (f *fakeService) handleUpload(r fakeRequest) (int, any) {
	f.createCount++
	if f.corruptsPastes {
		r.body[len(r.body)-1]++
	}
	f.pastes[fmt.Sprint(f.createCount)] = string(r.body)
	return 201, fmt.Sprintf("%s/pastes/%d\n", f.server.URL, f.createCount)
}

func (f *fakeService) handleVisit(r fakeRequest) (int, any) {
	f.visitCount++
	if f.onVisit != nil && f.onVisit(r.writer, r.key) {
		return 0, nil
	}
	if f.links[r.key] == "" {
		return 404, "no such link"
	}
	f.clicks[r.key]++
	r.writer.Header().Set("Location", f.links[r.key])
	return 302, ""
}

func (f *fakeService) createLink(url string) object {
	if !f.repeatsKeys {
		f.createCount++
	}
	key := fmt.Sprint("k", f.createCount)
	if !f.losesLinks {
		f.links[key] = url
	}
	return object{"key": key, "url": url, "shortUrl": f.server.URL + "/" + key}
}

// onFirstVisit calls action during the first visit, and then serves that visit normally.
func (f *fakeService) onFirstVisit(action func(key string)) {
	f.onVisit = func(_ http.ResponseWriter, key string) bool {
		if f.visitCount == 1 {
			action(key)
		}
		return false
	}
}

// failFirstNode makes the first node stop listening at the first visit, and close its connections.
func (f *fakeService) failFirstNode() {
	f.onFirstVisit(func(string) {
		_ = f.server.Listener.Close()
		f.server.Config.SetKeepAlivesEnabled(false)
	})
}

func (f *fakeService) expectEmpty(t *testing.T) {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.links)+len(f.pastes)+f.tokenCount != 0 {
		t.Errorf("%d links, %d pastes and %d tokens remain, expected none", len(f.links), len(f.pastes), f.tokenCount)
	}
}

// newSettings returns a short run whose result does not depend on the machine's speed.
func (f *fakeService) newSettings(workload Workload) Settings {
	return Settings{
		Load: Load{
			Workload:             workload,
			Targets:              []string{f.server.URL},
			Connections:          4,
			Threads:              2,
			Duration:             40 * time.Millisecond,
			Timeout:              time.Minute,
			BatchSize:            3,
			minRequestsPerThread: mixVisitsPerCreate + 1, // which includes every operation of every workload
		},
		Links:           50,
		DestinationSize: 100,
		Pastes:          2,
		PasteSize:       300_000,
	}
}
