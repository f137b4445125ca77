package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"terse/internal/testutil"
)

// runWithEachDriver runs test twice, each time with a new service and settings for workload.
func runWithEachDriver(t *testing.T, workload Workload, test func(*testing.T, *fakeService, Settings)) {
	for name, isPortable := range map[string]bool{"native": false, "portable": true} {
		t.Run(name, func(t *testing.T) {
			f := startFakeService(t)
			settings := f.newSettings(workload)
			settings.Portable = isPortable
			test(t, f, settings)
		})
	}
}

// runAndExpectExitCode also requires that the report can be written in every format.
func runAndExpectExitCode(t *testing.T, settings Settings, expected int) *Report {
	t.Helper()
	report, err := Run(t.Context(), settings, nil)
	testutil.RequireNoError(t, err)
	exitCode := 0
	if verdict, hasFailed := errors.AsType[*VerdictError](report.Err()); hasFailed {
		exitCode = verdict.ExitCode()
	}
	if exitCode != expected {
		t.Fatalf("exit code = %d, expected %d: %q", exitCode, expected, report.FormatTable())
	}
	_, err = json.Marshal(report)
	testutil.RequireNoError(t, err)
	var page strings.Builder
	testutil.RequireNoError(t, report.WriteHTML(&page))
	if strings.Contains(page.String(), "NaN") {
		t.Fatalf("the HTML report contains NaN:\n%s", &page)
	}
	return report
}

func TestEveryWorkloadPassesAndCleansUp(t *testing.T) {
	for _, workload := range allWorkloads {
		t.Run(string(workload), func(t *testing.T) {
			runWithEachDriver(t, workload, func(t *testing.T, f *fakeService, settings Settings) {
				settings.Varied = true
				audit := runAndExpectExitCode(t, settings, 0).Audit
				f.expectEmpty(t)
				if workload != Unknown && audit.ClicksSent != int64(f.visitCount) {
					t.Errorf("ClicksSent = %d, expected %d", audit.ClicksSent, f.visitCount)
				}
			})
		})
	}
}

// A setupFunc injects a fault or tightens a threshold.
type setupFunc func(*fakeService, *Settings)

func respondToFirstVisit(status int, location string) setupFunc {
	return func(f *fakeService, _ *Settings) {
		f.onVisit = func(w http.ResponseWriter, _ string) bool {
			if f.visitCount > 1 {
				return false
			}
			w.Header().Set("Location", location)
			w.WriteHeader(status)
			return true
		}
	}
}

func miscountFirstVisit(delta int) setupFunc {
	return func(f *fakeService, _ *Settings) { f.onFirstVisit(func(key string) { f.clicks[key] += delta }) }
}

type failureCase struct {
	workload         Workload
	setUp            setupFunc
	expectedFragment string
}

func runFailureCases(t *testing.T, expectedExitCode int, cases map[string]failureCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			runWithEachDriver(t, c.workload, func(t *testing.T, f *fakeService, settings Settings) {
				c.setUp(f, &settings)
				table := fmt.Sprint(runAndExpectExitCode(t, settings, expectedExitCode).FormatTable())
				if !strings.Contains(table, c.expectedFragment) {
					t.Errorf("report = %s, expected it to contain %q", table, c.expectedFragment)
				}
			})
		})
	}
}

func TestRunDetectsIncorrectResults(t *testing.T) {
	const otherURL = "https://example.com/other"
	corruptPastes := func(f *fakeService, _ *Settings) { f.corruptsPastes = true }
	runFailureCases(t, exitIncorrect, map[string]failureCase{
		"incorrect destination": {Zipf, respondToFirstVisit(302, otherURL), `302 to "` + otherURL + `"`},
		"link not found":        {Zipf, respondToFirstVisit(404, ""), ": 404"},
		"unknown key found":     {Unknown, respondToFirstVisit(302, otherURL), ": 302"},
		"lost click":            {Zipf, miscountFirstVisit(-1), "and counts"},
		"extra click":           {Zipf, miscountFirstVisit(1), "and counts"},
		"duplicate key":         {Batch, func(f *fakeService, _ *Settings) { f.repeatsKeys = true }, "issued twice"},
		"lost create":           {Create, func(f *fakeService, _ *Settings) { f.losesLinks = true }, "not read back"},
		"corrupt download":      {PasteRead, corruptPastes, "text differs"},
		"corrupt upload":        {PasteCreate, corruptPastes, "not read back"},
	})
}

func TestRunDetectsMissedThresholds(t *testing.T) {
	runFailureCases(t, exitMissed, map[string]failureCase{
		"rejection": {Zipf, respondToFirstVisit(503, ""), "1 rejected, 0 transport errors), which is over"},
		"dropped connection": {Zipf, func(f *fakeService, _ *Settings) {
			f.onFirstVisit(func(key string) {
				f.clicks[key]++ // the generator cannot know of this click, and must tolerate it
				panic(http.ErrAbortHandler)
			})
		}, " 1 transport errors"},
		"timeout": {Unknown, func(f *fakeService, s *Settings) {
			f.hangsOnVisits = true
			s.Timeout = 20 * time.Millisecond
			s.minRequestsPerThread = maxExampleCount
		}, errTimeout.Error()},
		"p99":  {Zipf, func(_ *fakeService, s *Settings) { s.MaxP99 = time.Nanosecond }, "the p99 of"},
		"rate": {Zipf, func(_ *fakeService, s *Settings) { s.MinRate = maxRate }, "is under"},
		"unsustainable open loop": {Zipf, func(_ *fakeService, s *Settings) {
			s.Rate = maxRate
			s.Duration = 500 * time.Millisecond // only a stall of 25s could make the unsent share acceptable
		}, "never sent"},
		"search without result": {Zipf, func(_ *fakeService, s *Settings) {
			s.Search = true
			s.MaxP99 = time.Nanosecond
		}, "no rate"},
	})
}

// A stall delays one request of a closed loop, but every request of an open loop that is due during it.
func TestOpenLoopLatencyIncludesQueueing(t *testing.T) {
	runWithEachDriver(t, Zipf, func(t *testing.T, f *fakeService, settings Settings) {
		f.onFirstVisit(func(string) { time.Sleep(250 * time.Millisecond) })
		settings.Connections = 1
		settings.Threads = 1
		settings.Rate = 1000
		settings.Duration = 300 * time.Millisecond
		report, err := Run(t.Context(), settings, nil)
		testutil.RequireNoError(t, err)
		if m := report.Result; m.Latency.P50 < 95 || m.CorrectCount+m.UnsentCount != 300 {
			t.Errorf("p50 = %v ms over %d sent and %d unsent requests, expected at least 100 ms over 300",
				m.Latency.P50, m.CorrectCount, m.UnsentCount)
		}
	})
}

func TestSearchReturnsHighestPassingRate(t *testing.T) {
	settings := startFakeService(t).newSettings(Zipf)
	settings.Search = true
	settings.MaxP99 = time.Minute
	settings.minRequestsPerThread = 200 // covers the whole schedule of the slowest trial, which therefore passes
	report := runAndExpectExitCode(t, settings, 0)
	for _, trial := range report.Trials[1:] {
		hasPassed := len(settings.listMisses(trial)) == 0
		if hasPassed != (trial.OfferedRate <= report.Result.OfferedRate) {
			t.Errorf("result = %v, but passed = %t at %v", report.Result.OfferedRate, hasPassed, trial.OfferedRate)
		}
	}
}

func TestReuseLimitsRequestsPerConnection(t *testing.T) {
	runWithEachDriver(t, Unknown, func(t *testing.T, f *fakeService, settings Settings) {
		settings.Connections = 1
		settings.Threads = 1
		settings.RequestsPerConnection = 3
		m, err := SendLoad(t.Context(), settings.Load, NewCorpus(100, 0), nil)
		testutil.RequireNoError(t, err)
		f.mu.Lock()
		defer f.mu.Unlock()
		if m.TransportErrorCount > 0 || int64(f.connectionCount) != (m.CorrectCount+2)/3 {
			t.Errorf("%d connections for %+v, expected one for every 3 requests", f.connectionCount, m)
		}
	})
}

func TestAuditSamplesLinksUnlessCheckAll(t *testing.T) {
	const linkCount = 1200
	for checkAll, expected := range map[bool]int{false: sampleSize, true: linkCount} {
		settings := startFakeService(t).newSettings(Cold)
		settings.Links = linkCount
		settings.Duration = time.Hour
		settings.CheckAll = checkAll
		settings.SkipCleanup = true
		audit := runAndExpectExitCode(t, settings, 0).Audit
		if audit.LinksVisited != linkCount || audit.IsSampled == checkAll ||
			audit.LinksChecked != expected || audit.ClicksCounted != int64(expected) {
			t.Errorf("CheckAll = %t: audit = %+v, expected %d links checked", checkAll, audit, expected)
		}
	}
}

func TestKeyFileLinksAreReusedUntilRemoved(t *testing.T) {
	f := startFakeService(t)
	settings := f.newSettings(Zipf)
	settings.KeyFile = filepath.Join(t.TempDir(), "links")
	first := runAndExpectExitCode(t, settings, 0)
	settings.RemoveKeyFile = true
	second := runAndExpectExitCode(t, settings, 0)
	f.expectEmpty(t)
	if f.createCount != settings.Links || first.Owner != second.Owner {
		t.Errorf("%d links created by %s and %s, expected %d by one owner",
			f.createCount, first.Owner, second.Owner, settings.Links)
	}
	if _, err := os.Stat(settings.KeyFile); err == nil {
		t.Error("the key file was not removed")
	}
}

func TestStaleKeyFileIsReportedAndRemovable(t *testing.T) {
	f := startFakeService(t)
	settings := f.newSettings(Cold)
	settings.KeyFile = filepath.Join(t.TempDir(), "links")
	runAndExpectExitCode(t, settings, 0)
	f.mu.Lock()
	delete(f.links, "k1")
	f.mu.Unlock()
	settings.RemoveKeyFile = true
	_, err := Run(t.Context(), settings, nil)
	if err == nil || !strings.Contains(err.Error(), settings.KeyFile+" lists links") {
		t.Errorf("Run returned %v, expected an error that names the key file", err)
	}
	runAndExpectExitCode(t, settings, 0)
}

func TestRemoveAcceptsMissingKeyFile(t *testing.T) {
	settings := startFakeService(t).newSettings(Unknown)
	settings.KeyFile = filepath.Join(t.TempDir(), "links")
	settings.RemoveKeyFile = true
	runAndExpectExitCode(t, settings, 0)
}

// runInterrupted cancels a run at its first visit.
func runInterrupted(t *testing.T, f *fakeService, settings Settings) *Report {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f.onFirstVisit(func(string) { cancel() })
	report, err := Run(ctx, settings, nil)
	if !errors.Is(err, context.Canceled) || report.Verdict != Unfinished {
		t.Fatalf("Run returned %+v, %v, expected an unfinished report and context.Canceled", report, err)
	}
	return report
}

func TestInterruptedRunCleansUp(t *testing.T) {
	runWithEachDriver(t, Mix, func(t *testing.T, f *fakeService, settings Settings) {
		settings.Duration = time.Hour
		settings.MinRate = maxRate
		runInterrupted(t, f, settings)
		f.expectEmpty(t)
	})
}

func TestInterruptedSearchReportsNoTrial(t *testing.T) {
	f := startFakeService(t)
	settings := f.newSettings(Zipf)
	settings.Search = true
	settings.MaxP99 = time.Minute
	report := runInterrupted(t, f, settings)
	if len(report.Trials) > 0 {
		t.Errorf("report = %q, expected no trial", report.FormatTable())
	}
	testutil.RequireNoError(t, report.WriteHTML(io.Discard))
}

func TestRunRejectsNodeOfAnotherServiceBeforeSeeding(t *testing.T) {
	f := startFakeService(t)
	otherService := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer otherService.Close()
	settings := f.newSettings(Zipf)
	settings.Targets = append(settings.Targets, otherService.URL)
	_, err := Run(t.Context(), settings, nil)
	f.expectEmpty(t)
	if err == nil || !strings.Contains(err.Error(), "--node "+otherService.URL) || f.createCount != 0 {
		t.Errorf("Run returned %v after %d creates, expected an error that names the node, and none",
			err, f.createCount)
	}
}

func TestAuditAndCleanUpFailOverToAnotherNode(t *testing.T) {
	runWithEachDriver(t, Zipf, func(t *testing.T, f *fakeService, settings Settings) {
		f.failFirstNode()
		settings.Targets = append(settings.Targets, f.startSecondNode(t))
		if audit := runAndExpectExitCode(t, settings, exitMissed).Audit; audit.ClicksCounted == 0 {
			t.Errorf("audit = %+v, expected some clicks to be counted", audit)
		}
		f.expectEmpty(t)
	})
}

func TestCleanUpErrorHasRecoveryCommands(t *testing.T) {
	f := startFakeService(t)
	f.failFirstNode()
	report, err := Run(t.Context(), f.newSettings(Zipf), nil)
	cleanUpErr, ok := errors.AsType[CleanupError](err)
	if !ok {
		t.Fatalf("Run returned %v, expected a CleanUpError", err)
	}
	for _, command := range []string{"terse links delete --owner " + report.Owner, "terse tokens revoke id"} {
		if !strings.Contains(cleanUpErr.Error(), command) {
			t.Errorf("error = %q, expected it to contain %q", cleanUpErr, command)
		}
	}
}
