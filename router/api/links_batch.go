package api

import (
	"github.com/go-json-experiment/json/jsontext"
	"github.com/valyala/fasthttp"

	"terse/internal/link"
	"terse/internal/problem"
	"terse/internal/units"
	"terse/router/request"
)

// maxBatchSize allows about 8 KiB for each of link.MaxBatchSize links.
const maxBatchSize = 8 * units.MiB

var errLinksNotArray = problem.NewFieldError("links", "links must be an array of links")

// readBatch decodes the body of a batch create or an import into target.
func readBatch(c *request.Context, target any) error {
	data, err := c.ReadBodyUpTo(maxBatchSize, "a batch")
	if err != nil {
		return err
	}
	return request.DecodeJSON(data, target)
}

// decodeLinkArray calls decodeElement for each element of a JSON array. It stops
// after link.MaxBatchSize, because a decoded element is far larger than the input "{}".
func decodeLinkArray(decoder *jsontext.Decoder, decodeElement func(index int) error) error {
	token, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != '[' {
		return errLinksNotArray
	}
	for index := 0; decoder.PeekKind() != ']'; index++ {
		if index == link.MaxBatchSize {
			return link.ErrBatchTooLarge
		}
		if err := decodeElement(index); err != nil {
			return err
		}
	}
	_, err = decoder.ReadToken()
	return err
}

// A batchItem is one request of a batch, or its decoding error.
type batchItem struct {
	request link.Request
	err     error
}

type batchItems []batchItem

// UnmarshalJSONFrom records an item's decoding error in the item, so that the other items still succeed.
func (items *batchItems) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	*items = batchItems{}
	return decodeLinkArray(decoder, func(index int) error {
		value, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		*items = append(*items, batchItem{})
		item := &(*items)[index]
		item.err = request.DecodeJSON(value, &item.request)
		return nil
	})
}

type batchResult struct {
	Status int                      `json:"status"`
	Link   *link.Link               `json:"link,omitzero"`
	Error  *request.ProblemDocument `json:"error,omitzero"`
}

func (h *LinkHandlers) createBatch(c *request.Context) error {
	var batch struct {
		Links batchItems `json:"links"`
	}
	if err := readBatch(c, &batch); err != nil {
		return err
	}
	if batch.Links == nil {
		return errLinksNotArray
	}
	validRequests := make([]link.Request, 0, len(batch.Links))
	for _, item := range batch.Links {
		if item.err == nil {
			validRequests = append(validRequests, item.request)
		}
	}
	created, err := h.Links.CreateBatch(c.Ctx, c.Principal, validRequests, c.GetIdempotencyKey())
	if err != nil {
		return err
	}
	results := make([]batchResult, len(batch.Links))
	for i, item := range batch.Links {
		if item.err != nil {
			results[i] = h.newBatchResult(&link.Result{Err: item.err})
			continue
		}
		results[i] = h.newBatchResult(&created[0])
		created = created[1:]
	}
	return c.WriteJSON(fasthttp.StatusOK, map[string]any{"results": results})
}

func (h *LinkHandlers) newBatchResult(result *link.Result) batchResult {
	switch {
	case result.Err != nil:
		httpErr := h.Errors.MapError(result.Err)
		return batchResult{Status: httpErr.Status, Error: httpErr.ToDocument()}
	case !result.Outcome.IsConfirmed():
		return batchResult{Status: fasthttp.StatusAccepted, Link: &result.Link}
	}
	return batchResult{Status: fasthttp.StatusCreated, Link: &result.Link}
}
