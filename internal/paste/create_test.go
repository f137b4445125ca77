package paste

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"terse/internal/auth"
	"terse/internal/problem"
	"terse/internal/testutil"
	"terse/internal/units"
	"terse/shard/storetest"
)

func TestCreateRoundTripsText(t *testing.T) {
	t.Parallel()
	runOnEachBackend(t, func(f *fixture) {
		n, other := f.newNode(), f.newNode()
		var pastes []Paste
		for _, text := range [][]byte{
			{}, []byte("a\r\nb\n"), []byte("<name>"), {0x63, 0x61, 0x66, 0xE9, 0x00, 0xFF},
			makeText(chunkSize - 1), makeText(chunkSize), makeText(chunkSize + 1), makeText(2 * chunkSize),
		} {
			for _, request := range []CreateRequest{newRequest(text, Options{}), newUnsizedRequest(text, Options{})} {
				request.Text = iotest.HalfReader(request.Text)
				p, err := n.tryCreate(request)
				testutil.RequireNoError(f, err)
				if p.Size != int64(len(text)) || p.SHA256 != fmt.Sprintf("%x", sha256.Sum256(text)) {
					f.Fatalf("Create returned %+v, expected size %d and SHA-256 %x", p, len(text), sha256.Sum256(text))
				}
				other.expectText(p.ID, text)
				pastes = append(pastes, p)
			}
		}
		f.expectOnlyStored(pastes...)
		f.expectEmptyAfterExpiry()
	})
}

func TestCreateStoresTextAcrossKeys(t *testing.T) {
	t.Parallel()
	f := newEmbeddedFixture(t)
	f.settings.MaxSize = 40 * units.MiB
	n := f.newNode()
	text := makeText(chunksPerKey*chunkSize + 5)
	n.expectText(n.createPaste(text, Options{}).ID, text)
	f.expectEmptyAfterExpiry()
}

func TestCreateRejectsInvalidRequests(t *testing.T) {
	t.Parallel()
	f := newEmbeddedFixture(t)
	f.settings.MaxSize = largeSize
	n := f.newNode()
	text := makeText(largeSize)
	unread := iotest.ErrReader(problem.New(problem.Stale, "the text was read"))
	truncated := io.MultiReader(bytes.NewReader(text), iotest.ErrReader(io.ErrUnexpectedEOF))
	for name, test := range map[string]struct {
		request  CreateRequest
		expected problem.Kind
	}{
		"declared too large":  {CreateRequest{Text: unread, Size: largeSize + 1}, problem.TooLarge},
		"grows too large":     {newUnsizedRequest(makeText(largeSize+1), Options{}), problem.TooLarge},
		"below declared size": {CreateRequest{Text: bytes.NewReader(text[1:]), Size: largeSize}, problem.Invalid},
		"above declared size": {CreateRequest{Text: bytes.NewReader(text), Size: largeSize - 1}, problem.Invalid},
		"truncated":           {CreateRequest{Text: truncated, Size: -1}, problem.Invalid},
		"wrong checksum":      {newRequest(text, Options{SHA256: strings.Repeat("0", 64)}), problem.Invalid},
		"visibility":          {CreateRequest{Text: unread, Options: Options{Visibility: "Private"}}, problem.Invalid},
		"lifetime": {
			CreateRequest{Text: unread, Options: Options{Expiry: expireIn(366 * units.Day)}}, problem.Invalid,
		},
		"title":    {CreateRequest{Text: unread, Options: Options{Title: "a\x1b[2J"}}, problem.Invalid},
		"language": {CreateRequest{Text: unread, Options: Options{Language: `"><`}}, problem.Invalid},
	} {
		if _, err := n.tryCreate(test.request); problem.KindOf(err) != test.expected {
			t.Errorf("%s: Create returned %v, expected a problem of kind %d", name, err, test.expected)
		}
	}
	_, err := n.Create(t.Context(), auth.Principal{Owner: "ada", Role: auth.Monitor}, newRequest(nil, Options{}))
	f.expectProblem(err, problem.Forbidden)
	n.pauseAt("chunk stored", func() { f.clock.Advance(6 * time.Minute) })
	_, err = n.tryCreate(newRequest(text, Options{}))
	f.expectProblem(err, problem.Timeout)
	f.expectOnlyStored()
}

func TestCreateMakesTwoInserts(t *testing.T) {
	t.Parallel()
	n := newEmbeddedFixture(t).newNode()
	n.createPaste(nil, Options{})
	inserts := n.faults.CountCalls(storetest.Insert)
	swaps := n.faults.CountCalls(storetest.CompareAndSwap)
	n.createPaste(makeText(smallSize), Options{})
	insertCount := n.faults.CountCalls(storetest.Insert) - inserts
	swapCount := n.faults.CountCalls(storetest.CompareAndSwap) - swaps
	if insertCount != 2 || swapCount != 0 {
		t.Errorf("a create made %d inserts and %d compare-and-swaps, expected 2 and 0", insertCount, swapCount)
	}
}

func TestCreateReplaysRequestKey(t *testing.T) {
	t.Parallel()
	runOnEachBackend(t, func(f *fixture) {
		nodes := []*testNode{f.newNode(), f.newNode()}
		var pastes []Paste
		for _, size := range []int{smallSize, largeSize} {
			text := makeText(size)
			options := Options{RequestKey: fmt.Sprint(size), Expiry: expireIn(10 * time.Minute)}
			results := make([]Paste, 6)
			f.runConcurrently(len(results), 0, func(i int) (err error) {
				results[i], err = nodes[i%2].tryCreate(newRequest(text, options))
				return err
			})
			for _, result := range results {
				if result != results[0] {
					f.Fatalf("one request key returned %+v and %+v, expected one paste", result, results[0])
				}
			}
			private, longer := options, options
			private.Visibility = Private
			longer.Expiry = expireIn(time.Hour)
			for _, other := range []CreateRequest{
				newRequest(text[1:], options), newRequest(text, private), newRequest(text, longer),
			} {
				_, err := nodes[0].tryCreate(other)
				f.expectProblem(err, problem.Conflict)
			}
			pastes = append(pastes, results[0])
		}
		f.expectOnlyStored(pastes...)

		options := Options{RequestKey: fmt.Sprint(smallSize), Expiry: expireIn(10 * time.Minute)}
		testutil.RequireNoError(f, nodes[0].deletePaste(pastes[0].ID))
		if again := nodes[1].createPaste(makeText(smallSize), options); again != pastes[0] {
			f.Errorf("after a delete the replay returned %+v, expected %+v", again, pastes[0])
		}
		nodes[1].expectOpenFails(ada, pastes[0].ID, problem.Gone)
		created, err := nodes[0].Create(f.Context(), bob, newRequest(nil, options))
		if err != nil || created.Owner != "bob" {
			f.Errorf("bob's create with the same key returned %+v and %v, expected a paste owned by bob", created, err)
		}
		f.expectEmptyAfterExpiry()
	})
}

func TestCreateReplayRequiresSamePassword(t *testing.T) {
	t.Parallel()
	n := newEmbeddedFixture(t).newNode()
	options := Options{RequestKey: "k", Password: "one"}
	equivalent := Options{RequestKey: "k", Password: "one", Visibility: Public}
	if n.createPaste(nil, options) != n.createPaste(nil, equivalent) {
		t.Error("a replay created another paste, expected the first")
	}
	options.Password = "two"
	_, err := n.tryCreate(newRequest(nil, options))
	n.expectProblem(err, problem.Conflict)
}
