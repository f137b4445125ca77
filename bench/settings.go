package bench

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"terse/internal/units"
)

const (
	// maxLinkCount and maxPasteSize reject typos: the generator holds every key, and one paste, in memory.
	maxLinkCount = 1_000_000_000
	maxPasteSize = units.GiB
	// maxBatchBytes is the service's limit on the body of a batch.
	maxBatchBytes = 8 * units.MiB
	// linkJSONOverhead is an upper bound on the bytes that a batch adds to each destination.
	linkJSONOverhead = 32
)

// Settings describe a run.
type Settings struct {
	Load
	// AdminToken is used only to create the run's own token.
	AdminToken string `json:"-"`

	Links           int `json:"links"`
	DestinationSize int `json:"destinationSize"`
	Pastes          int `json:"pastes"`
	PasteSize       int `json:"pasteSize"`

	// Search finds the highest rate whose p99 is within MaxP99.
	Search bool `json:"search"`
	// MaxP99 and MinRate are thresholds, unless they are zero.
	MaxP99  time.Duration `json:"-"`
	MinRate float64       `json:"minRate"`
	// MaxFailed is the percentage of requests that may be rejected or have a transport error.
	MaxFailed float64 `json:"maxFailed"`
	// CheckAll checks every total and every create, instead of a sample.
	CheckAll   bool          `json:"checkAll"`
	ClickDelay time.Duration `json:"-"`

	// KeyFile, if set, keeps the seeded links for later runs, until one sets Remove.
	KeyFile       string `json:"keep"`
	RemoveKeyFile bool   `json:"remove"`
	// SkipCleanup skips the clean-up, for a service that is discarded afterwards.
	SkipCleanup bool `json:"leave"`
}

// MarshalJSON writes each setting with the name and syntax of its flag, so that a run can be repeated.
func (s Settings) MarshalJSON() ([]byte, error) {
	type Plain Settings // without this method
	return json.Marshal(struct {
		Server   string         `json:"server"`
		Node     []string       `json:"node"`
		Duration units.Duration `json:"duration"`
		Warmup   units.Duration `json:"warmup"`
		Timeout  units.Duration `json:"timeout"`
		MaxP99   units.Duration `json:"maxP99"`
		Plain
	}{
		Server:   s.Targets[0],
		Node:     s.Targets[1:],
		Duration: units.Duration(s.Duration),
		Warmup:   units.Duration(s.Warmup),
		Timeout:  units.Duration(s.Timeout),
		MaxP99:   units.Duration(s.MaxP99),
		Plain:    Plain(s),
	})
}

// Validate returns an error that names the flag of the first invalid setting.
func (s Settings) Validate() error {
	switch {
	case s.Links < 1 || s.Links > maxLinkCount:
		return fmt.Errorf("--links must be from 1 to %s", formatAmount(maxLinkCount))
	case s.Pastes < 1:
		return errors.New("--pastes must be 1 or more")
	case s.DestinationSize < minDestinationSize || s.DestinationSize > maxDestinationSize:
		return fmt.Errorf("--destination-size must be from %d to %d bytes", minDestinationSize, maxDestinationSize)
	case s.PasteSize < 1 || units.Size(s.PasteSize) > maxPasteSize:
		return fmt.Errorf("--paste-size must be from 1 byte to %s", maxPasteSize)
	case s.Workload == Batch && s.BatchSize > getMaxBatchSize(s.DestinationSize):
		return fmt.Errorf("--batch-size must be at most %d for destinations of this size",
			getMaxBatchSize(s.DestinationSize))
	case !(s.MaxFailed >= 0 && s.MaxFailed <= 100):
		return errors.New("--max-failed must be from 0 to 100 percent")
	case !(s.MinRate >= 0 && s.MinRate <= maxRate):
		return fmt.Errorf("--min-rate must be from 0 to %s", formatAmount(maxRate))
	case s.Search && s.MaxP99 <= 0:
		return errors.New("--search needs a --max-p99 as its threshold")
	case s.Search && s.Rate > 0:
		return errors.New("--search chooses its own rates, so it takes no --rate")
	case s.Workload.isFinite() && (s.Search || s.Warmup > 0):
		return fmt.Errorf("the %s workload measures first visits, so it takes neither --search nor --warmup",
			s.Workload)
	case s.Workload == Campaign && s.KeyFile != "":
		return errors.New("a campaign visits fresh links, so it takes no --keep; the cold workload does")
	case s.RemoveKeyFile && (s.KeyFile == "" || s.SkipCleanup):
		return errors.New("--remove needs --keep, and cannot be combined with --leave")
	}
	return s.Load.Validate()
}

// getMaxBatchSize returns how many links with destinations of this size fit in a batch.
func getMaxBatchSize(destinationSize int) int {
	return min(MaxBatchSize, int(maxBatchBytes)/(destinationSize+linkJSONOverhead))
}
