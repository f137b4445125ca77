package router

import (
	"cmp"
	"runtime/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"terse/internal/problem"
	"terse/router/request"
)

const (
	livenessPath  = "/-/healthy"
	readinessPath = "/-/ready"
	robotsPath    = "/robots.txt"
)

// The duration of a CPU profile. It is limited because a process can take only one at a time.
const (
	defaultProfileSeconds = 10
	maxProfileSeconds     = 300
)

// serviceHandlers serve health checks, metrics, profiles and robots.txt.
type serviceHandlers struct {
	metrics        prometheus.Gatherer
	checkReadiness func(now time.Time) error
}

func (h *serviceHandlers) Routes() []request.Route {
	return []request.Route{
		request.NewRoute("GET "+livenessPath, request.Public, serveLiveness),
		request.NewRoute("GET "+readinessPath, request.Public, h.serveReadiness),
		request.NewRoute("GET /-/metrics", request.Authenticated, h.serveMetrics),
		request.NewRoute("GET /-/pprof/{name}?seconds", request.Authenticated, serveProfile),
		request.NewRoute("GET "+robotsPath, request.Public, serveRobots),
	}
}

func isHealthCheck(path []byte) bool {
	return string(path) == livenessPath || string(path) == readinessPath
}

func serveLiveness(c *request.Context) error {
	c.WriteText("ok\n")
	return nil
}

func (h *serviceHandlers) serveReadiness(c *request.Context) error {
	if err := h.checkReadiness(c.Time()); err != nil {
		return err
	}
	c.WriteText("ready\n")
	return nil
}

func serveRobots(c *request.Context) error {
	c.WriteText("User-agent: *\nDisallow: /pastes/\nDisallow: /v1/\n")
	return nil
}

func (h *serviceHandlers) serveMetrics(c *request.Context) error {
	if err := c.Principal.RequireMonitor("read metrics"); err != nil {
		return err
	}
	families, err := h.metrics.Gather()
	if err != nil {
		return err
	}
	c.SetContentType(string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(c, family); err != nil {
			return err
		}
	}
	return nil
}

// serveProfile responds with one of Go's profiles, for "go tool pprof".
func serveProfile(c *request.Context) error {
	if err := c.Principal.RequireAdmin("take profiles"); err != nil {
		return err
	}
	c.SetContentType("application/octet-stream")
	name := c.GetPathParameter("name")
	if profile := pprof.Lookup(name); profile != nil {
		return profile.WriteTo(c, 0)
	}
	if name != "profile" {
		return problem.New(problem.NotFound, "the profiles are profile (CPU), heap, allocs and goroutine")
	}
	return serveCPUProfile(c)
}

func serveCPUProfile(c *request.Context) error {
	seconds, err := c.ParseIntQuery("seconds")
	if err != nil || seconds > maxProfileSeconds {
		return problem.NewFieldError("seconds", "seconds must be a whole number up to %d", maxProfileSeconds)
	}
	duration := time.Duration(cmp.Or(seconds, defaultProfileSeconds)) * time.Second
	c.SetTimeout(duration + request.DefaultTimeout)
	if pprof.StartCPUProfile(c) != nil {
		return problem.New(problem.Conflict, "a CPU profile is already in progress")
	}
	defer pprof.StopCPUProfile()
	select {
	case <-time.After(duration):
	case <-c.Done(): // a shutdown ends the profile early
	}
	return nil
}
