package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"

	"terse/internal/client"
	"terse/internal/retry"
	"terse/shard/reshard"
)

const (
	movePollInterval = 200 * time.Millisecond
	// Without a terminal, a line is printed on each change of state, and at least this often.
	moveLineInterval = 5 * time.Second
	// moveBarSteps is the bar's resolution, and moveBarWidth leaves most of the line to the description.
	moveBarSteps = 1000
	moveBarWidth = 12
)

// A moveWatcher prints a move's progress until it ends. It only polls: the nodes do the work.
type moveWatcher struct {
	outputFlags
	con *console
	bar *progressbar.ProgressBar // nil without a terminal

	lastMessage   string // the last printed state, without its counters
	lastPrintTime time.Time
}

func newMoveWatcher(con *console, output outputFlags) *moveWatcher {
	w := &moveWatcher{outputFlags: output, con: con}
	if isTerminal(con.stderr) && !output.JSON {
		w.bar = progressbar.NewOptions(moveBarSteps+1, // a full bar would ignore further updates
			progressbar.OptionSetWriter(con.stderr),
			progressbar.OptionSetWidth(moveBarWidth),
			progressbar.OptionShowDescriptionAtLineEnd(),
			progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false),
		)
	}
	return w
}

// waitForMove keeps polling through an outage of the node, because the move survives one.
func (w *moveWatcher) waitForMove(ctx context.Context, api *client.Client, plan reshard.Plan) error {
	for {
		response, err := client.Do[reshard.Status](ctx, api, shardsStatusRequest)
		status := client.GetStatus(err)
		switch {
		case ctx.Err() != nil:
			w.clearBar()
			w.con.printNotice(
				`The move continues. Run the same command to watch it again, or see "terse shards status".`)
			return ctx.Err()
		case status == http.StatusUnauthorized || status == http.StatusForbidden:
			w.clearBar()
			return fmt.Errorf("the move continues, but cannot be watched: %w", err)
		case err != nil:
			w.printIfChanged("No response from " + api.Server() + "; still watching.")
		case response.Value.Problem != "":
			w.printIfChanged("The node cannot read the control shard; still watching.")
		case response.Value.Move == nil:
			return w.printResult(response, plan)
		default:
			if err := w.printProgress(response); err != nil {
				return err
			}
		}
		_ = retry.Sleep(ctx, movePollInterval) // the next iteration handles cancellation
	}
}

func (w *moveWatcher) printProgress(response client.Response[reshard.Status]) error {
	progress := *response.Value.Move
	if w.bar != nil {
		if progress.WaitReason != "" {
			w.printIfChanged("Waiting: " + progress.WaitReason)
		} else {
			w.lastMessage = ""
		}
		progress.WaitReason = ""
		w.bar.Describe(escapeControls(formatMoveProgress(progress)))
		return w.bar.Set64(moveBarSteps * min(progress.Rows, progress.Total) / max(1, progress.Total))
	}
	state := string(progress.Phase) + progress.WaitReason
	if state == w.lastMessage && time.Since(w.lastPrintTime) < moveLineInterval {
		return nil
	}
	w.lastMessage = state
	w.lastPrintTime = time.Now()
	if w.JSON {
		return w.con.printJSON(response.Body)
	}
	w.con.printNotice("%s", formatMoveProgress(progress))
	return nil
}

// printIfChanged prints text unless it repeats the previous message.
func (w *moveWatcher) printIfChanged(text string) {
	if text != w.lastMessage {
		w.lastMessage = text
		w.clearBar()
		w.con.printNotice("%s", text)
	}
}

func (w *moveWatcher) clearBar() {
	if w.bar != nil {
		_ = w.bar.Clear() // the result does not depend on the progress bar
	}
}

func (w *moveWatcher) printResult(response client.Response[reshard.Status], plan reshard.Plan) error {
	w.clearBar()
	expectedShards := slices.DeleteFunc(plan.Shards, isRemoved)
	hasSameName := func(actual reshard.ShardStatus, expected reshard.PlannedShard) bool {
		return actual.Name == expected.Name
	}
	if !slices.EqualFunc(response.Value.Shards, expectedShards, hasSameName) {
		return errors.New(`the move was cancelled, or another has followed it; see "terse shards status"`)
	}
	const message = "The move is complete. Give every node the new config before its next restart."
	return w.printResponse(w.con, response.RawResponse, [][]string{{message}})
}

func isRemoved(planned reshard.PlannedShard) bool { return planned.Action == reshard.Remove }

func formatMoveProgress(progress reshard.Progress) string {
	text := fmt.Sprintf("%s: %d rows", progress.Phase, progress.Rows)
	if progress.Total > 0 {
		text = fmt.Sprintf("%s: %d of %d rows", progress.Phase, progress.Rows, progress.Total)
	}
	switch {
	case progress.WaitReason != "":
		return text + "; waiting: " + progress.WaitReason
	case progress.SecondsLeft > 0:
		return fmt.Sprintf("%s, %d/s, %s left",
			text, progress.Rate, time.Duration(progress.SecondsLeft)*time.Second)
	case progress.Rate > 0:
		return fmt.Sprintf("%s, %d/s", text, progress.Rate)
	}
	return text
}
