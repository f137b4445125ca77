package linkfile

import (
	"bufio"
	"io"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"terse/internal/link/transfer"
)

// A Format is a file format that Terse writes.
type Format string

// The supported formats.
const (
	CSV       Format = "csv"
	JSONLines Format = "jsonl"
)

// A Writer writes entries so that a Reader reads them back unchanged.
type Writer struct {
	out    *bufio.Writer
	format Format
}

// NewWriter returns a Writer to output. The caller must call Flush after the last entry.
func NewWriter(output io.Writer, format Format) *Writer {
	w := &Writer{out: bufio.NewWriterSize(output, bufferSize), format: format}
	if format == CSV {
		var header []string
		for _, names := range headings[:colExportedBy+1] {
			header = append(header, names[0])
		}
		_, _ = w.out.Write(appendRecord(nil, header)) // it fits in the buffer
	}
	return w
}

// Write writes one entry.
func (w *Writer) Write(entry *transfer.Entry) error {
	if w.format == JSONLines {
		if err := json.MarshalWrite(w.out, entry); err != nil {
			return err
		}
		return w.out.WriteByte('\n')
	}
	cells := [colExportedBy + 1]string{
		colKey:          escapeCell(entry.Key),
		colDomain:       escapeCell(entry.Domain),
		colShortURL:     escapeCell(entry.ShortURL),
		colURL:          escapeCell(entry.URL),
		colTitle:        escapeCell(entry.Title.Value),
		colTags:         escapeCell(joinTags(entry.Tags.Value)),
		colClicks:       strconv.FormatInt(entry.Clicks.Value, 10),
		colCreatedAt:    formatTime(&entry.CreatedAt),
		colEditedAt:     formatTime(entry.EditedAt.Value),
		colExpiresAt:    formatTime(entry.ExpiresAt.Value),
		colStatus:       formatNonZero(int64(entry.Status.Value)),
		colForwardQuery: strconv.FormatBool(entry.ForwardQuery.Value),
		colVisibility:   escapeCell(string(entry.Visibility.Value)),
		colMaxClicks:    formatNonZero(entry.MaxClicks.Value),
		colUses:         formatNonZero(entry.Uses.Value),
		colDisabled:     strconv.FormatBool(entry.Disabled.Value),
		colHasPassword:  strconv.FormatBool(entry.HasPassword),
		colPasswordHash: escapeCell(entry.PasswordHash.Value),
		colTakenDown:    strconv.FormatBool(entry.TakenDown),
		colDeleted:      strconv.FormatBool(entry.Deleted),
		colGenerated:    strconv.FormatBool(entry.Generated),
		colOwner:        escapeCell(entry.Owner),
		colExportedBy:   escapeCell(entry.ExportedBy),
	}
	_, err := w.out.Write(appendRecord(w.out.AvailableBuffer(), cells[:]))
	return err
}

// Flush writes the buffered data to the output.
func (w *Writer) Flush() error { return w.out.Flush() }

func formatTime(timestamp *time.Time) string {
	if timestamp == nil || timestamp.IsZero() {
		return ""
	}
	return timestamp.UTC().Format(time.RFC3339Nano)
}

func formatNonZero(value int64) string {
	if value == 0 {
		return ""
	}
	return strconv.FormatInt(value, 10)
}
