package bench

import (
	"context"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
)

// seedConcurrency is low because each request is a whole batch or paste.
const seedConcurrency = 4

// Seed creates what the workload needs and the corpus lacks, and saves new links in the key file.
func (s *Session) Seed(ctx context.Context, settings Settings) error {
	c := s.corpus
	if settings.Workload == PasteRead && len(c.Pastes) == 0 {
		return s.seedPastes(ctx, settings.Pastes)
	}
	if !settings.Workload.NeedsLinks() || len(c.Keys) >= settings.Links {
		return nil
	}
	existingCount := len(c.Keys)
	err := s.seedLinks(ctx, settings.Links)
	if err == nil && settings.KeyFile != "" {
		err = c.saveKeyFile(settings.KeyFile)
	}
	if err != nil {
		// The new links are in no key file, so the clean-up must delete them like those created under load.
		for i, key := range c.Keys[existingCount:] {
			c.createdLinks = append(c.createdLinks, createdItem{key: key, number: existingCount + i})
		}
		c.Keys = c.Keys[:existingCount]
	}
	return err
}

// seedLinks creates links until the corpus has totalCount. After an error, links that were not created have empty keys.
func (s *Session) seedLinks(ctx context.Context, totalCount int) error {
	c := s.corpus
	existingCount := len(c.Keys)
	batchSize := getMaxBatchSize(c.destinationSize)
	batchCount := (totalCount - existingCount + batchSize - 1) / batchSize
	c.Keys = append(c.Keys, make([]string, totalCount-existingCount)...)
	seedNthBatch := func(ctx context.Context, n int) error {
		firstNumber := existingCount + n*batchSize
		return s.seedBatch(ctx, firstNumber, c.Keys[firstNumber:min(firstNumber+batchSize, totalCount)])
	}
	return s.runTasks(ctx, "seeding batches of links", batchCount, seedConcurrency, seedNthBatch)
}

// seedBatch fills in keys.
func (s *Session) seedBatch(ctx context.Context, firstNumber int, keys []string) error {
	request := s.corpus.appendBatchJSON(nil, firstNumber, len(keys))
	body, err := s.sendRaw(ctx, http.MethodPost, "/v1/links/batch", "application/json", request)
	if err != nil {
		return err
	}
	var response struct {
		Results []struct {
			Link struct {
				Key string `json:"key"`
			} `json:"link"`
			Error any `json:"error"`
		} `json:"results"`
	}
	if err := json.Unmarshal(body, &response); err != nil || len(response.Results) != len(keys) {
		return fmt.Errorf("unexpected response to a batch of %d links: %.200q", len(keys), body)
	}
	for i, result := range response.Results {
		keys[i] = result.Link.Key
		if keys[i] == "" {
			err = fmt.Errorf("a link was not created: %v", result.Error)
		}
	}
	return err
}

func (s *Session) seedPastes(ctx context.Context, count int) error {
	c := s.corpus
	c.Pastes = make([]string, count)
	return s.runTasks(ctx, "seeding pastes", count, seedConcurrency, func(ctx context.Context, i int) error {
		body, err := s.sendRaw(ctx, http.MethodPost, "/pastes", "text/plain", c.GetPasteText(i))
		c.Pastes[i] = string(parsePasteID(body))
		if err == nil && c.Pastes[i] == "" {
			return fmt.Errorf("unexpected response to an upload: %.200q", body)
		}
		return err
	})
}
