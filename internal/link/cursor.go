package link

import (
	"encoding/base64"
	"encoding/binary"
	"strings"

	"terse/internal/index"
	"terse/internal/problem"
)

// A cursor is a big-endian rank followed by a handle, in base64.
const (
	cursorRankSize = 8
	// minCursorSize is that of an alias of one byte.
	minCursorSize = cursorRankSize + len(aliasHandlePrefix) + 1
	// maxCursorSize exceeds the longest alias on the longest domain.
	maxCursorSize = 512
)

var errInvalidCursor = problem.NewFieldError("cursor", `cursor must be the "next" of an earlier page`)

func formatCursor(position index.SortKey) string {
	data := binary.BigEndian.AppendUint64(nil, position.Rank)
	return base64.RawURLEncoding.EncodeToString(append(data, position.Name...))
}

func parseCursor(cursor string) (index.SortKey, error) {
	if cursor == "" {
		return index.SortKey{}, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || len(data) < minCursorSize || len(data) > maxCursorSize {
		return index.SortKey{}, errInvalidCursor
	}
	name := string(data[cursorRankSize:])
	if !strings.HasPrefix(name, aliasHandlePrefix) && !strings.HasPrefix(name, blockHandlePrefix) {
		return index.SortKey{}, errInvalidCursor
	}
	return index.SortKey{Rank: binary.BigEndian.Uint64(data), Name: name}, nil
}
