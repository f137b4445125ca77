package workload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing/iotest"
	"time"

	"github.com/go-json-experiment/json"

	"terse/bench/chaos/history"
	"terse/internal/client"
)

// A Client sends requests to one node, and records each as a history.Op, which it also returns.
type Client struct {
	cluster   Cluster
	id        int
	nodeIndex int
}

// OnNextNode returns the same client, connected to the next node of the cluster.
func (c Client) OnNextNode() Client {
	c.nodeIndex = (c.nodeIndex + 1) % len(c.cluster.Nodes)
	return c
}

func (c Client) getAPI() *client.Client { return c.cluster.Nodes[c.nodeIndex].API }

// A sendFunc sends a request. It fills in op from the response, or returns an error.
type sendFunc func(ctx context.Context, op *history.Op) error

// execute calls send, and returns op with its times and outcome.
func (c Client) execute(ctx context.Context, op history.Op, send sendFunc) history.Op {
	// A request outlives ctx, so that none is still running on a node when the click totals are read.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.cluster.RequestTimeout)
	defer cancel()
	op.Client = c.id
	op.Node = c.nodeIndex
	op.Call = c.cluster.Recorder.Now()
	err := send(ctx, &op)
	op.Return = c.cluster.Recorder.Now()
	if err != nil {
		op.Status = client.GetStatus(err)
		op.Error = err.Error()
	}
	return op
}

func (c Client) record(ctx context.Context, op history.Op, send sendFunc) history.Op {
	op = c.execute(ctx, op, send)
	c.cluster.Recorder.addOps(op)
	return op
}

// callAPI records a request whose response is a link, a paste, a click total or empty.
func (c Client) callAPI(ctx context.Context, op history.Op, request client.Request) history.Op {
	return c.record(ctx, op, func(ctx context.Context, op *history.Op) error {
		response, err := client.Do[struct{}](ctx, c.getAPI(), request)
		op.Status = response.Status
		if err != nil || len(response.Body) == 0 {
			return err
		}
		return c.decodeResponse(response.Body, op)
	})
}

func (c Client) decodeResponse(body []byte, op *history.Op) error {
	var response struct {
		client.Link
		ID                  string    `json:"id"`
		Clicks              int64     `json:"clicks"`
		UnacknowledgedNodes []string  `json:"silentNodes"`
		StaleUntil          time.Time `json:"staleUntil"`
	}
	if err := json.Unmarshal(body, &response); err != nil {
		return err
	}
	recorder := c.cluster.Recorder
	switch op.Kind {
	case history.Upload:
		op.Subject = response.ID
		op.ExpiresAt = recorder.toOffset(response.ExpiresAt)
	case history.Create:
		op.Subject = response.Key
		op.ExpiresAt = recorder.toOffset(response.ExpiresAt)
	case history.Read:
		op.Value = response.URL
	}
	op.Version = int(response.Version)
	op.Clicks = int(response.Clicks)
	op.StaleUntil = recorder.toOffset(response.StaleUntil)
	for i, node := range c.cluster.Nodes {
		if slices.Contains(response.UnacknowledgedNodes, node.Name) {
			op.UnacknowledgedNodes = append(op.UnacknowledgedNodes, i)
		}
	}
	return nil
}

// CreateLink creates a link. Its URL must be unique in the history, except in a retry whose
// header has the same idempotency key.
func (c Client) CreateLink(ctx context.Context, link client.CreateLinkRequest, header http.Header) history.Op {
	op := history.Op{Kind: history.Create, Subject: link.Alias, Value: link.URL, MaxUses: int(link.MaxClicks)}
	if link.Alias != "" {
		op.Kind = history.Alias
	}
	return c.callAPI(ctx, op, client.Request{Method: http.MethodPost, Path: "/v1/links", Header: header, JSON: link})
}

// CreateBatch creates a link for each of urls in one request, and records one operation per link.
func (c Client) CreateBatch(ctx context.Context, urls []string) []history.Op {
	links := make([]client.CreateLinkRequest, len(urls))
	for i, url := range urls {
		links[i].URL = url
	}
	var batch struct {
		Results []struct {
			Status int         `json:"status"`
			Link   client.Link `json:"link"`
		} `json:"results"`
	}
	request := client.Request{Method: http.MethodPost, Path: "/v1/links/batch", JSON: map[string]any{"links": links}}
	batchOp := c.execute(ctx, history.Op{Kind: history.Create}, func(ctx context.Context, op *history.Op) error {
		response, err := client.Do[struct{}](ctx, c.getAPI(), request)
		if err != nil {
			return err
		}
		op.Status = response.Status
		if err := json.Unmarshal(response.Body, &batch); err != nil {
			return err
		}
		if len(batch.Results) != len(urls) {
			return fmt.Errorf("the response has %d results, expected %d", len(batch.Results), len(urls))
		}
		return nil
	})
	ops := slices.Repeat([]history.Op{batchOp}, len(urls))
	for i := range ops {
		ops[i].Value = urls[i]
		if batchOp.IsSuccess() {
			ops[i].Status = batch.Results[i].Status
			ops[i].Subject = batch.Results[i].Link.Key
			ops[i].Version = int(batch.Results[i].Link.Version)
		}
	}
	c.cluster.Recorder.addOps(ops...)
	return ops
}

// EditLink changes a link's destination to url.
func (c Client) EditLink(ctx context.Context, key, url string) history.Op {
	request := client.Ref{Key: key}.NewRequest(http.MethodPatch, "")
	request.JSON = client.Patch{"url": url}
	return c.callAPI(ctx, history.Op{Kind: history.Edit, Subject: key, Value: url}, request)
}

// ReadLink reads a link's record through the API, which bypasses the caches.
func (c Client) ReadLink(ctx context.Context, key string) history.Op {
	request := client.Ref{Key: key}.NewRequest(http.MethodGet, "")
	return c.callAPI(ctx, history.Op{Kind: history.Read, Subject: key}, request)
}

func (c Client) readClickTotal(ctx context.Context, key string) history.Op {
	request := client.Ref{Key: key}.NewRequest(http.MethodGet, "/stats")
	return c.callAPI(ctx, history.Op{Kind: history.Count, Subject: key}, request)
}

// DeleteLink deletes a link.
func (c Client) DeleteLink(ctx context.Context, key string) history.Op {
	request := client.Ref{Key: key}.NewRequest(http.MethodDelete, "")
	return c.callAPI(ctx, history.Op{Kind: history.Delete, Subject: key}, request)
}

// VisitLink requests the redirect of a link that has no click limit.
func (c Client) VisitLink(ctx context.Context, key string) history.Op {
	return c.record(ctx, history.Op{Kind: history.Visit, Subject: key}, c.sendVisit)
}

func (c Client) visitLimitedLink(ctx context.Context, key string) history.Op {
	return c.record(ctx, history.Op{Kind: history.Burn, Subject: key}, c.sendVisit)
}

func (c Client) sendVisit(ctx context.Context, op *history.Op) (err error) {
	closeConnection := c.id%2 == 0 // so that both new and persistent connections are exercised
	op.Status, op.Value, err = SendVisit(ctx, c.getAPI().Server()+"/"+op.Subject, closeConnection)
	return err
}

// visitTransport is used without an http.Client, so that no redirect is followed.
var visitTransport = new(http.Transport)

// SendVisit requests shortURL exactly once, without recording it.
func SendVisit(ctx context.Context, shortURL string, closeConnection bool) (status int, location string, err error) {
	// A Transport does not retry a GET whose body it cannot rewind. A retry could consume a second use.
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, shortURL, io.MultiReader())
	if err != nil {
		return 0, "", err
	}
	request.Close = closeConnection
	request.Header.Set("User-Agent", "curl/8.0")
	response, err := visitTransport.RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	return response.StatusCode, response.Header.Get("Location"), nil
}

// A Paste is the JSON body of an upload.
type Paste struct {
	Text      string `json:"text"`
	Burn      bool   `json:"burn"`
	ExpiresIn string `json:"expiresIn"`
}

// UploadPaste creates a paste. Its text must be unique in the same way as the URL of CreateLink.
func (c Client) UploadPaste(ctx context.Context, paste Paste, header http.Header) history.Op {
	op := history.Op{Kind: history.Upload, Value: computeDigest(paste.Text)}
	if paste.Burn {
		op.MaxUses = 1
	}
	return c.callAPI(ctx, op, client.Request{Method: http.MethodPost, Path: "/pastes", Header: header, JSON: paste})
}

// abandonUpload sends text, and then disconnects without ending the request body.
func (c Client) abandonUpload(ctx context.Context, text string) history.Op {
	return c.record(ctx, history.Op{Kind: history.Abandon}, func(ctx context.Context, op *history.Op) error {
		body := io.MultiReader(strings.NewReader(text), iotest.ErrReader(errors.New("the client disconnected")))
		response, err := c.getAPI().CreatePaste(ctx, client.CreatePasteRequest{Text: body})
		op.Status = response.Status
		return err
	})
}

// ReadPaste downloads a paste that is not burn-after-reading.
func (c Client) ReadPaste(ctx context.Context, id string) history.Op {
	return c.record(ctx, history.Op{Kind: history.Read, Subject: id}, c.downloadPaste)
}

func (c Client) revealPaste(ctx context.Context, id string) history.Op {
	return c.record(ctx, history.Op{Kind: history.Burn, Subject: id}, c.downloadPaste)
}

func (c Client) downloadPaste(ctx context.Context, op *history.Op) (err error) {
	var text bytes.Buffer
	if op.Kind == history.Burn {
		err = c.getAPI().RevealPaste(ctx, &text, op.Subject, "")
	} else {
		err = c.getAPI().CopyPaste(ctx, &text, op.Subject)
	}
	if err != nil {
		return err
	}
	op.Status = http.StatusOK
	op.Value = computeDigest(text.String())
	return nil
}

func (c Client) deletePaste(ctx context.Context, id string) history.Op {
	request := client.Request{Method: http.MethodDelete, Path: "/pastes/" + id}
	return c.callAPI(ctx, history.Op{Kind: history.Delete, Subject: id}, request)
}

// checkReady queries the node's readiness endpoint, without recording the request.
func (c Client) checkReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, c.cluster.RequestTimeout)
	defer cancel()
	response, err := c.getAPI().Send(ctx, client.Request{Method: http.MethodGet, Path: "/-/ready"})
	if err != nil {
		return err
	}
	return response.Body.Close()
}
