package bench

import (
	"math/bits"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	destinationPrefix = "https://example.com/"
	// minDestinationSize leaves room for a link's number.
	minDestinationSize = len(destinationPrefix) + 12
	// maxDestinationSize is the service's limit.
	maxDestinationSize = 32 << 10

	base62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	// fillerOffsetCount is the number of offsets in the filler at which a destination or a paste may start.
	fillerOffsetCount = 1 << 18
)

// Corpus is the links and pastes that a service holds for a benchmark, and the visits to them.
//
// A link is identified by its number. Its destination and its share of the traffic are derived from
// that number alone, so servers that generate keys differently receive the same load, and a
// response is validated without keeping any destination in memory.
type Corpus struct {
	// Keys holds the key of each seeded link, by number.
	Keys []string
	// Pastes holds the ID of each seeded paste, by number.
	Pastes []string
	// HasConstantDestination marks a baseline that redirects every visit to the first link's destination.
	HasConstantDestination bool

	owner, token               string
	destinationSize, pasteSize int
	filler                     []byte
	isFromKeyFile              bool            // the links may have clicks from earlier runs
	redirectCounts             []atomic.Uint32 // by link number
	nextUnvisitedRank          atomic.Int64    // the position of a finite workload
	allocatedNumberCount       atomic.Int64    // for links and pastes created under load

	mu sync.Mutex
	// uncertainVisitCounts has, by link number, the visits that failed but may have been counted.
	uncertainVisitCounts        map[int]uint32
	createdLinks, createdPastes []createdItem
	workerCount                 uint64 // over all loads so far
}

// A createdItem is a link or a paste that the service acknowledged under load.
type createdItem struct {
	key    string // or paste ID
	number int
}

func listKeys(items []createdItem) []string {
	keys := make([]string, len(items))
	for i, item := range items {
		keys[i] = item.key
	}
	return keys
}

// NewCorpus returns an empty corpus whose destinations and pastes have these sizes in bytes.
func NewCorpus(destinationSize, pasteSize int) *Corpus {
	// The filler is random so that a store's compression does not inflate the results.
	random := rand.New(rand.NewPCG(1, 2))
	filler := make([]byte, fillerOffsetCount+max(destinationSize, pasteSize))
	for i := range filler {
		filler[i] = base62[random.IntN(len(base62))]
	}
	return &Corpus{
		destinationSize:      destinationSize,
		pasteSize:            pasteSize,
		filler:               filler,
		uncertainVisitCounts: map[int]uint32{},
	}
}

// Rewind lets a finite workload visit every link again.
func (c *Corpus) Rewind() { c.nextUnvisitedRank.Store(0) }

// AppendDestination appends the destination of the link with this number.
func (c *Corpus) AppendDestination(buffer []byte, number int) []byte {
	end := len(buffer) + c.destinationSize
	buffer = append(buffer, destinationPrefix...)
	buffer = strconv.AppendInt(buffer, int64(number), 36)
	buffer = append(buffer, '/')
	return append(buffer, c.getFiller(number, end-len(buffer))...)
}

// appendLinkJSON appends the request body that creates the link with this number.
func (c *Corpus) appendLinkJSON(buffer []byte, number int) []byte {
	buffer = append(buffer, `{"url":"`...)
	return append(c.AppendDestination(buffer, number), `"}`...)
}

func (c *Corpus) appendBatchJSON(buffer []byte, firstNumber, count int) []byte {
	buffer = append(buffer, `{"links":[`...)
	for i := range count {
		buffer = append(c.appendLinkJSON(buffer, firstNumber+i), ',')
	}
	return append(buffer[:len(buffer)-1], "]}"...)
}

// GetPasteText returns the text of the paste with this number. The caller must not change it.
func (c *Corpus) GetPasteText(number int) []byte { return c.getFiller(number, c.pasteSize) }

func (c *Corpus) getFiller(number, size int) []byte {
	return c.filler[permute(number, fillerOffsetCount):][:size]
}

// GenerateKeys sets Keys to count keys of eight characters, for a baseline that cannot
// generate its own. They follow the first skipCount keys of a fixed sequence.
func (c *Corpus) GenerateKeys(skipCount, count int) {
	const (
		keyLength = 8
		keySpace  = 218_340_105_584_896 // 62^8
		stride    = 134_941_606_358_707 // coprime with keySpace, so no key repeats
	)
	var keys strings.Builder
	for i := range count {
		high, low := bits.Mul64(uint64(skipCount+i+1), stride)
		code := bits.Rem64(high, low, keySpace)
		for range keyLength {
			keys.WriteByte(base62[code%62])
			code /= 62
		}
		keys.WriteByte('\n')
	}
	c.Keys = strings.Fields(keys.String())
}

// getLinkNumber returns the link with a popularity rank. Links of adjacent rank were not created together.
func (c *Corpus) getLinkNumber(rank int) int { return permute(rank, len(c.Keys)) }

// listByPopularity returns the number of every seeded link, the most popular first.
func (c *Corpus) listByPopularity() []int {
	numbers := make([]int, len(c.Keys))
	for rank := range numbers {
		numbers[rank] = c.getLinkNumber(rank)
	}
	return numbers
}

// permute is a permutation of [0, count) that separates adjacent indexes.
func permute(index, count int) int {
	const prime = 2_654_435_761
	return int(uint64(index) * prime % uint64(count))
}
