package bench

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"time"
)

// Workload names a kind of traffic.
type Workload string

// The workloads.
const (
	Zipf        Workload = "zipf"         // visits; the link of rank k gets 1/k as many as the first
	Uniform     Workload = "uniform"      // visits; every link gets equally many
	HotKey      Workload = "hot"          // visits to one link
	Cold        Workload = "cold"         // one visit to each link, in permuted order
	Campaign    Workload = "campaign"     // as Cold, but one visit in ten repeats a recent one
	Unknown     Workload = "unknown"      // visits to keys that do not exist
	Create      Workload = "create"       // single creates
	Batch       Workload = "batch"        // batch creates
	Mix         Workload = "mix"          // twenty Zipf visits to one create
	PasteRead   Workload = "paste-read"   // downloads of pastes
	PasteCreate Workload = "paste-create" // uploads of pastes
	List        Workload = "list"         // the first page of the owner's links
	Stats       Workload = "stats"        // the stats of Zipf-chosen links
)

var allWorkloads = []Workload{
	Zipf, Uniform, HotKey, Cold, Campaign, Unknown, Create, Batch, Mix, PasteRead, PasteCreate, List, Stats,
}

// NeedsLinks reports whether links must be seeded first.
func (w Workload) NeedsLinks() bool {
	return !slices.Contains([]Workload{Unknown, Create, Batch, PasteRead, PasteCreate}, w)
}

// isFinite reports whether the workload ends when it runs out of unvisited links.
func (w Workload) isFinite() bool { return w == Cold || w == Campaign }

// MaxBatchSize is the maximum number of links that the service creates in one request.
const MaxBatchSize = 1000

// maxRate is one request per nanosecond, the resolution of the schedule.
const maxRate = 1e9

// Load describes one period of traffic.
type Load struct {
	Workload Workload `json:"workload"`
	// Targets are the URLs of the nodes. Connections are assigned to them round-robin.
	Targets     []string `json:"-"`
	Connections int      `json:"connections"`
	Threads     int      `json:"threads"`
	// Warmup precedes Duration. Its responses are validated but not timed.
	Warmup   time.Duration `json:"-"`
	Duration time.Duration `json:"-"`
	Timeout  time.Duration `json:"-"`
	// Rate is the number of requests per second in an open loop. 0 selects a closed loop,
	// in which each connection sends its next request as soon as it has a response.
	Rate float64 `json:"rate"`
	// RequestsPerConnection is the number of requests per connection. 0 means no limit.
	RequestsPerConnection int `json:"reuse"`
	BatchSize             int `json:"batchSize"`
	// Varied samples each visit's user agent and referrer from a large set.
	Varied bool `json:"varied"`
	// WithToken sends the token with visits too, for a service that requires one.
	WithToken bool `json:"withToken"`
	// Portable uses the net.Conn driver even where epoll is available.
	Portable bool `json:"portable"`

	// minRequestsPerThread extends a load beyond Duration. Tests set it, so that a short
	// load sends enough requests however slow the machine is.
	minRequestsPerThread int
}

// Validate returns an error that names the flag of the first invalid setting.
func (l Load) Validate() error {
	minConnectionCount := max(l.Threads, len(l.Targets))
	switch {
	case !slices.Contains(allWorkloads, l.Workload):
		return fmt.Errorf("there is no workload %q: choose from %v", l.Workload, allWorkloads)
	case len(l.Targets) == 0:
		return errors.New("there is no server to send the load to")
	case l.Threads < 1:
		return errors.New("--threads must be 1 or more")
	case l.Connections < minConnectionCount:
		return fmt.Errorf("--connections must be %d or more, one for each thread and each node", minConnectionCount)
	case l.Duration < time.Millisecond:
		return errors.New("--duration must be 1ms or more")
	case l.Timeout <= 0:
		return errors.New("--timeout must be more than 0s")
	case l.Warmup < 0:
		return errors.New("--warmup must be 0s or more")
	case !(l.Rate >= 0 && l.Rate <= maxRate):
		return fmt.Errorf("--rate must be from 0 to %s", formatAmount(maxRate))
	case l.RequestsPerConnection < 0:
		return errors.New("--reuse must be 0 or more")
	case l.BatchSize < 1 || l.BatchSize > MaxBatchSize:
		return fmt.Errorf("--batch-size must be from 1 to %d", MaxBatchSize)
	}
	for _, baseURL := range l.Targets {
		if _, err := parseTarget(baseURL); err != nil {
			return err
		}
	}
	return nil
}

// A target is one node.
type target struct {
	host    string // the value of the Host header
	address string // host and port, to dial
	usesTLS bool
}

func parseTarget(baseURL string) (target, error) {
	u, err := url.Parse(baseURL)
	isValid := err == nil && u.Hostname() != "" &&
		(u.Scheme == "http" || u.Scheme == "https") &&
		(u.Path == "" || u.Path == "/")
	if !isValid {
		return target{}, fmt.Errorf("%q is not a server's URL, such as http://127.0.0.1:8080", baseURL)
	}
	address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), u.Scheme))
	return target{host: u.Host, address: address, usesTLS: u.Scheme == "https"}, nil
}

func usesTLS(baseURL string) bool {
	node, _ := parseTarget(baseURL) // an invalid URL fails validation
	return node.usesTLS
}
