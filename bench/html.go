package bench

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

//go:embed report.html
var reportTemplate string

const (
	// The plotting area, in the units of the page's SVG.
	plotWidth  = 440
	plotHeight = 200
	// maxTickIntervalCount keeps the labels on one side of a plot from overlapping.
	maxTickIntervalCount = 6
)

// A plot is a chart with its layout computed for the template.
type plot struct {
	Title, XLabel string
	Lines         []series
	X, Y          []tick
}

type series struct {
	Name   string
	points [][2]float64
	Path   string
}

type tick struct {
	At    float64
	Label string
}

// WriteHTML writes the report as one page that needs no script and no other file.
func (r *Report) WriteHTML(out io.Writer) error {
	page, err := template.New("").Parse(reportTemplate)
	if err != nil {
		return err
	}
	settings, err := json.Marshal(r.Settings, jsontext.Multiline(true))
	if err != nil {
		return err
	}
	return page.Execute(out, map[string]any{
		"Report":   r,
		"Settings": string(settings),
		"Rows":     r.buildSummary(),
		"Plots":    r.buildPlots(),
		"Failed":   r.Err() != nil,
	})
}

func (r *Report) buildPlots() (plots []plot) {
	if r.Result != nil {
		plots = r.Result.buildPlots()
	}
	if len(r.Trials) > 1 {
		trials := slices.Clone(r.Trials[1:]) // the first is the closed loop
		slices.SortFunc(trials, func(a, b *Measurement) int { return cmp.Compare(a.OfferedRate, b.OfferedRate) })
		limitMillis := r.Settings.MaxP99.Seconds() * 1000
		plots = append(plots, layOutPlot("The search: latency by rate, ms", "requests a second", formatTick,
			newSeries("p99", trials, func(m *Measurement) (x, y float64) { return m.OfferedRate, m.Latency.P99 }),
			newSeries("limit", trials, func(m *Measurement) (x, y float64) { return m.OfferedRate, limitMillis })))
	}
	return plots
}

func (m *Measurement) buildPlots() []plot {
	// A time slice with no timed request has no latency, and must not be drawn at 0.
	timedPoints := slices.DeleteFunc(slices.Clone(m.Timeline), func(p TimelinePoint) bool {
		return p.Latency == Latency{}
	})
	// The percentile scale is logarithmic: x = 1 is 90%, x = 2 is 99%, and so on.
	distribution := newSeries("latency", m.Percentiles, func(p Percentile) (x, y float64) {
		return -math.Log10(1 - p.Percent/100), p.Milliseconds
	})
	formatPercentile := func(x float64) string { return formatTick(100 - math.Pow(10, 2-x)) }
	return []plot{
		layOutPlot("Correct responses a second", "seconds", formatTick,
			newTimeSeries("rate", m.Timeline, func(p TimelinePoint) float64 { return p.Rate })),
		layOutPlot("Latency, ms", "seconds", formatTick,
			newTimeSeries("p50", timedPoints, func(p TimelinePoint) float64 { return p.Latency.P50 }),
			newTimeSeries("p90", timedPoints, func(p TimelinePoint) float64 { return p.Latency.P90 }),
			newTimeSeries("p99", timedPoints, func(p TimelinePoint) float64 { return p.Latency.P99 })),
		layOutPlot("Latency by percentile, ms", "percentile", formatPercentile, distribution),
	}
}

func newTimeSeries(name string, points []TimelinePoint, getValue func(TimelinePoint) float64) series {
	if len(points) == 1 { // the run ended in its first time slice, and a single point would be invisible
		points = []TimelinePoint{{Rate: points[0].Rate, Latency: points[0].Latency}, points[0]}
	}
	return newSeries(name, points, func(p TimelinePoint) (x, y float64) { return p.EndSeconds, getValue(p) })
}

func newSeries[T any](name string, items []T, getPoint func(T) (x, y float64)) series {
	l := series{Name: name}
	for _, item := range items {
		x, y := getPoint(item)
		l.points = append(l.points, [2]float64{x, y})
	}
	return l
}

func layOutPlot(title, xLabel string, formatX func(float64) string, lines ...series) plot {
	var maxX, maxY float64
	for _, l := range lines {
		for _, point := range l.points {
			maxX = max(maxX, point[0])
			maxY = max(maxY, point[1])
		}
	}
	p := plot{Title: title, XLabel: xLabel, Lines: lines}
	p.X, maxX = layOutAxis(maxX, 0, plotWidth, formatX)
	p.Y, maxY = layOutAxis(maxY, plotHeight, 0, formatTick)
	for i, l := range lines {
		var path strings.Builder
		for _, point := range l.points {
			fmt.Fprintf(&path, "%.1f,%.1f ", point[0]/maxX*plotWidth, (1-point[1]/maxY)*plotHeight)
		}
		lines[i].Path = path.String()
	}
	return p
}

// layOutAxis places ticks between the coordinates from and to, at round values from 0 up to
// the first that covers maxValue. It returns that value as end.
func layOutAxis(maxValue, from, to float64, format func(float64) string) (ticks []tick, end float64) {
	maxValue = cmp.Or(maxValue, 1) * 0.995 // exceeding a round value by 0.5% adds no tick
	step := math.Pow(10, math.Floor(math.Log10(maxValue/maxTickIntervalCount)))
	for _, factor := range []float64{2, 2.5, 2} { // to 2, 5 or 10 times a power of ten
		if maxValue/step > maxTickIntervalCount {
			step *= factor
		}
	}
	stepCount := math.Ceil(maxValue / step)
	for i := 0.0; i <= stepCount; i++ {
		ticks = append(ticks, tick{At: math.Round(from + (to-from)*i/stepCount), Label: format(i * step)})
	}
	return ticks, stepCount * step
}

func formatTick(n float64) string {
	if n >= 1000 {
		return humanize.Comma(int64(math.Round(n)))
	}
	return strconv.FormatFloat(n, 'g', 5, 64)
}
