package bench

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"terse/internal/client"
	"terse/internal/units"
)

const (
	// smallRequestConcurrency applies to reads of click totals and to deletes.
	smallRequestConcurrency = 64
	// probeTimeout is the time after which a node is considered down.
	probeTimeout = 10 * time.Second
	// transferTimeout allows for the largest paste.
	transferTimeout = 5 * time.Minute
	// tokenLifetime outlasts any run. It limits the exposure if the token is never revoked.
	tokenLifetime = units.Duration(7 * units.Day)
)

// A Session seeds, audits and deletes a corpus through one node's API.
type Session struct {
	api          *client.Client
	fallbackAPIs []*client.Client // of the other nodes
	tokenID      string
	corpus       *Corpus
	progress     Progress
}

// OpenSession creates a token for the corpus's owner. The token has the admin role,
// because every other role is rate-limited.
func OpenSession(ctx context.Context, server, adminToken string, corpus *Corpus, progress Progress) (*Session, error) {
	admin, err := client.New(server, adminToken)
	if err != nil {
		return nil, err
	}
	corpus.owner = cmp.Or(corpus.owner, "bench-"+strings.ToLower(rand.Text()[:8]))
	issued, err := admin.CreateToken(ctx, client.CreateTokenRequest{
		Identity: client.Identity{Owner: corpus.owner, Role: "admin"},
		Name:     "terse bench",
		Expiry:   units.Expiry{ExpiresIn: new(tokenLifetime)},
	})
	if err != nil {
		return nil, fmt.Errorf("create the benchmark's token: %w", err)
	}
	corpus.token = issued.Value.Secret
	api, err := client.New(server, corpus.token)
	return &Session{api: api, tokenID: issued.Value.ID, corpus: corpus, progress: progress}, err
}

// Close revokes the session's token.
func (s *Session) Close(ctx context.Context) error {
	_, err := s.api.RevokeToken(ctx, s.tokenID)
	return err
}

// addFallbackNodes verifies that each of nodeURLs accepts the token, which only nodes of the same service do.
func (s *Session) addFallbackNodes(ctx context.Context, nodeURLs []string) error {
	for _, nodeURL := range nodeURLs {
		api, err := client.New(nodeURL, s.corpus.token)
		if err == nil {
			err = probeNode(ctx, api)
		}
		if err != nil {
			return fmt.Errorf("--node %s does not serve the API of the service at %s: %w", nodeURL, s.api.Server(), err)
		}
		s.fallbackAPIs = append(s.fallbackAPIs, api)
	}
	return nil
}

// failOver switches to another node if the first has failed under load.
func (s *Session) failOver(ctx context.Context) {
	if len(s.fallbackAPIs) == 0 || probeNode(ctx, s.api) == nil {
		return
	}
	for _, api := range s.fallbackAPIs {
		if probeNode(ctx, api) == nil {
			s.api = api
			return
		}
	}
}

func probeNode(ctx context.Context, api *client.Client) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, err := api.GetIdentity(ctx)
	return err
}

// deleteCorpus deletes the pastes, the links created under load and, unless keepSeededLinks is set, the
// seeded links. It deletes each by key, so it cannot affect anything else that the service holds.
func (s *Session) deleteCorpus(ctx context.Context, keepSeededLinks bool) error {
	linkKeys := listKeys(s.corpus.createdLinks)
	if !keepSeededLinks {
		linkKeys = append(linkKeys, s.corpus.Keys...)
	}
	pasteIDs := append(listKeys(s.corpus.createdPastes), s.corpus.Pastes...)
	return errors.Join(
		s.deleteAll(ctx, "removing links", "/v1/links/", linkKeys),
		s.deleteAll(ctx, "removing pastes", "/pastes/", pasteIDs))
}

func (s *Session) deleteAll(ctx context.Context, description, pathPrefix string, keys []string) error {
	keys = slices.DeleteFunc(keys, func(key string) bool { return key == "" }) // whose seeding failed
	return s.runTasks(ctx, description, len(keys), smallRequestConcurrency, func(ctx context.Context, i int) error {
		_, err := client.Do[struct{}](ctx, s.api, client.Request{Method: http.MethodDelete, Path: pathPrefix + keys[i]})
		if isAbsent(err) {
			return nil
		}
		return err
	})
}

// runTasks runs task(0) to task(count-1), concurrency at a time, until one fails or ctx ends. Running
// tasks are not cancelled, because they might then create something that the clean-up does not know of.
func (s *Session) runTasks(
	ctx context.Context, description string, count, concurrency int, task func(context.Context, int) error,
) error {
	var startedCount atomic.Int64
	stopReporting := s.progress.startReporting(func() string {
		return fmt.Sprintf("%s: %d of %d", description, min(startedCount.Load(), int64(count)), count)
	})
	defer stopReporting()
	group, ctx := errgroup.WithContext(ctx)
	for range min(concurrency, count) {
		group.Go(func() error {
			for {
				i := int(startedCount.Add(1)) - 1
				if i >= count {
					return nil
				}
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := task(context.WithoutCancel(ctx), i); err != nil {
					return err
				}
			}
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("%s: %w", description, err)
	}
	return nil
}

// sendRaw sends body as it is, and returns the response body undecoded.
func (s *Session) sendRaw(ctx context.Context, method, path, contentType string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	response, err := s.api.Send(ctx, client.Request{
		Method: method,
		Path:   path,
		Header: http.Header{"Content-Type": {contentType}, "Accept": {"*/*"}},
		Body:   bytes.NewReader(body),
	})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

func isAbsent(err error) bool {
	status := client.GetStatus(err)
	return status == http.StatusNotFound || status == http.StatusGone
}
