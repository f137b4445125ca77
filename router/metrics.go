package router

import (
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// httpMetrics exclude redirects from memory, which the cache and the click
// counter already count at no extra cost.
type httpMetrics struct {
	requestCounts    *prometheus.CounterVec
	requestDurations *prometheus.HistogramVec
	// seriesCache maps seriesKey to series. It is faster than a lookup by labels.
	seriesCache sync.Map
}

type seriesKey struct {
	pattern string
	status  int
}

type series struct {
	count    prometheus.Counter
	duration prometheus.Observer
}

func (s *Server) registerMetrics() {
	factory := promauto.With(s.Metrics)
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "terse_http_connections",
		Help: "Open client connections.",
	}, func() (connectionCount float64) {
		for _, l := range s.listeners {
			connectionCount += float64(l.Len())
		}
		return connectionCount
	})
	if s.certificate != nil {
		factory.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "terse_tls_certificate_expiry_timestamp_seconds",
			Help: "Expiry of the certificate in use, in Unix time.",
		}, func() float64 { return float64(s.certificate.Expiry().Unix()) })
	}
	if s.accessLog != nil {
		factory.NewCounterFunc(prometheus.CounterOpts{
			Name: "terse_access_log_dropped_total",
			Help: "Access log lines that were dropped.",
		}, func() float64 { return float64(s.accessLog.DroppedCount()) })
	}
	s.httpMetrics = &httpMetrics{
		requestCounts: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "terse_http_requests_total",
			Help: "Requests served, excluding redirects from memory.",
		}, []string{"route", "status"}),
		requestDurations: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "terse_http_request_seconds",
			Help:    "Time in the handler, excluding redirects from memory.",
			Buckets: prometheus.ExponentialBuckets(0.0001, 4, 9), // 100 µs to 6.6 s
		}, []string{"route"}),
	}
}

func (m *httpMetrics) observeRequest(pattern string, status int, duration time.Duration) {
	cached, found := m.seriesCache.Load(seriesKey{pattern: pattern, status: status})
	if !found {
		cached = series{
			count:    m.requestCounts.WithLabelValues(pattern, strconv.Itoa(status)),
			duration: m.requestDurations.WithLabelValues(pattern),
		}
		m.seriesCache.Store(seriesKey{pattern: pattern, status: status}, cached)
	}
	cached.(series).count.Inc()
	cached.(series).duration.Observe(duration.Seconds())
}
