package bench

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// A summary is the table of a report, in the terminal and in the HTML page.
type summary []summaryRow

type summaryRow struct{ Name, Text string }

func (s *summary) addRow(name, format string, args ...any) {
	*s = append(*s, summaryRow{Name: name, Text: fmt.Sprintf(format, args...)})
}

// FormatTable returns the summary as rows of a name and a text.
func (r *Report) FormatTable() (rows [][]string) {
	for _, row := range r.buildSummary() {
		rows = append(rows, []string{row.Name, row.Text})
	}
	return rows
}

func (r *Report) buildSummary() (s summary) {
	s.addRow("Workload", "%s", r.Settings.describeWorkload())
	for _, trial := range r.Trials {
		s.addRow("Trial", "%s: %s a second, p99 %s; %s", describeLoop(trial.OfferedRate),
			formatAmount(trial.Rate), formatMillis(trial.Latency.P99), r.Settings.describeTrial(trial))
	}
	if r.Result != nil {
		s.addMeasurement(r.Result, r.Settings)
	}
	for _, m := range r.listMeasurements() {
		for _, example := range m.Examples {
			s.addRow("Example", "%s", example)
		}
	}
	if r.Audit != nil {
		s.addAudit(r.Audit)
	}
	switch {
	case r.Err() != nil:
		s.addRow("Verdict", "FAILED: %s", r.Err())
	case r.Verdict == Unfinished:
		s.addRow("Verdict", "none: the run ended before its checks")
	default:
		s.addRow("Verdict", "passed")
	}
	return s
}

func (s *summary) addMeasurement(m *Measurement, settings Settings) {
	s.addRow("Throughput", "%s a second for %.2fs, %s", formatAmount(m.Rate), m.Seconds, describeLoop(m.OfferedRate))
	if settings.Workload == Batch {
		s.addRow("Links", "%s a second", formatAmount(m.Rate*float64(settings.BatchSize)))
	}
	if l := m.Latency; l != (Latency{}) {
		s.addRow("Latency", "p50 %s, p90 %s, p99 %s, p99.9 %s, max %s",
			formatMillis(l.P50), formatMillis(l.P90), formatMillis(l.P99), formatMillis(l.P999), formatMillis(l.Max))
	}
	s.addRow("Responses", "%s correct, %d incorrect, %d rejected, %d transport errors, %d unsent",
		formatAmount(m.CorrectCount), m.IncorrectCount, m.RejectedCount, m.TransportErrorCount, m.UnsentCount)
	if m.Bottleneck != "" {
		s.addRow("Generator", "was itself the bottleneck: %s", m.Bottleneck)
	} else {
		s.addRow("Generator", "was on a CPU %.0f%% of the time", 100*m.GeneratorCPUShare)
	}
}

func (s *summary) addAudit(a *AuditResult) {
	if a.LinksVisited > 0 {
		scope := "the " + formatCount(a.LinksVisited, "link") + " visited"
		if a.IsSampled {
			scope = fmt.Sprintf("%s links, the most popular and a random sample (%s were visited)",
				formatAmount(a.LinksChecked), formatAmount(a.LinksVisited))
		}
		s.addRow("Clicks", "%s sent, %s counted, on %s",
			formatAmount(a.ClicksSent), formatAmount(a.ClicksCounted), scope)
	}
	if a.CreatedCount > 0 {
		s.addRow("Created", "%s, of which %s were read back",
			formatAmount(a.CreatedCount), formatAmount(a.ReadBackCount))
	}
	for _, example := range a.Examples {
		s.addRow("Mismatch", "%s", example)
	}
}

func (s Settings) describeWorkload() string {
	description := string(s.Workload)
	switch {
	case s.Workload.NeedsLinks():
		description += fmt.Sprintf(" over %s of %d bytes", formatCount(s.Links, "link"), s.DestinationSize)
	case s.Workload == Create || s.Workload == Batch:
		description += fmt.Sprintf(" with destinations of %d bytes", s.DestinationSize)
	case s.Workload != Unknown:
		description += " of " + formatCount(s.PasteSize, "byte")
	}
	return fmt.Sprintf("%s, %s to %s",
		description, formatCount(s.Connections, "connection"), strings.Join(s.Targets, ", "))
}

func (s Settings) describeTrial(trial *Measurement) string {
	if trial.OfferedRate == 0 {
		return "the upper bound"
	}
	if misses := s.listTrialMisses(trial); len(misses) > 0 {
		return strings.Join(misses, "; ")
	}
	return "passed"
}

func describeLoop(offeredRate float64) string {
	if offeredRate == 0 {
		return "closed loop"
	}
	return "open loop at " + formatAmount(offeredRate)
}

// formatAmount writes a number with thousands separators, and with decimals only below 100.
func formatAmount[N int | int64 | float64](amount N) string {
	if amount < 100 {
		return humanize.FtoaWithDigits(float64(amount), 2)
	}
	return humanize.Comma(int64(float64(amount) + 0.5))
}

func formatCount[N int | int64](count N, noun string) string {
	return humanize.Comma(int64(count)) + " " + english.PluralWord(int(count), noun, "")
}

func formatMillis(milliseconds float64) string { return fmt.Sprintf("%.2f ms", milliseconds) }
