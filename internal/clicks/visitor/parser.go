package visitor

import (
	"hash/maphash"
	"sync/atomic"
)

const (
	// maxHeaderLength is the length of the User-Agent prefix that is parsed.
	maxHeaderLength = 512

	// The budgets apply between two calls of RefillBudgets.

	// deferralBudget is the total bytes of the headers that Lookup defers. Further ones are unknown.
	deferralBudget = 32 << 20
	// ParseBudget is the number of headers that Parse parses. Further new ones are unknown.
	ParseBudget = 16384
	// spiderCheckBudget is the number of calls of isKnownSpider. Further headers keep the rules' result.
	spiderCheckBudget = 16

	// needsSpiderCheck is set in a cached Agent of ClassUnrecognized until isKnownSpider has seen its header.
	needsSpiderCheck Agent = AgentCount
)

// A Parser turns User-Agent headers into Agents in two steps. Lookup runs on the
// redirect path and only reads the cache. Parse runs in the background for the
// headers that Lookup missed. Both have budgets, which bound the memory and CPU
// time that a flood of distinct headers takes. Only a header that occurs twice moves
// from the probation cache to the protected one, so such a flood cannot evict real visitors.
type Parser struct {
	seed                 maphash.Seed
	protected, probation hashCache

	deferralBytesLeft, parsesLeft, spiderChecksLeft atomic.Int64
}

// NewParser returns a Parser with full budgets.
func NewParser() *Parser {
	p := &Parser{seed: maphash.MakeSeed()}
	p.RefillBudgets()
	return p
}

// RefillBudgets renews the budgets.
func (p *Parser) RefillBudgets() {
	p.deferralBytesLeft.Store(deferralBudget)
	p.parsesLeft.Store(ParseBudget)
	p.spiderChecksLeft.Store(spiderCheckBudget)
}

// Lookup returns the cached Agent of a User-Agent header, and neither parses nor
// allocates. If deferred, a prefix of header, is not empty, then the caller gets
// the result by passing it to Parse later.
func (p *Parser) Lookup(header []byte) (agent Agent, deferred []byte) {
	if len(header) == 0 {
		return 0, nil
	}
	header = truncateHeader(header)
	agent, found := p.getCached(maphash.Bytes(p.seed, header))
	if found && agent&needsSpiderCheck == 0 || p.deferralBytesLeft.Add(-int64(len(header))) < 0 {
		return agent &^ needsSpiderCheck, nil
	}
	return 0, header
}

// Parse classifies a User-Agent header and caches the result. It can take
// milliseconds, so the redirect path must not call it.
func (p *Parser) Parse(header []byte) Agent {
	if len(header) == 0 {
		return 0
	}
	header = truncateHeader(header)
	hash := maphash.Bytes(p.seed, header)
	agent, found := p.getCached(hash)
	if !found {
		if p.parsesLeft.Add(-1) < 0 {
			return 0
		}
		class := Classify(header)
		agent = parseAgent(string(header), class)
		if class == ClassUnrecognized {
			agent |= needsSpiderCheck
		}
		p.probation.put(hash, uint16(agent))
	}
	if agent&needsSpiderCheck != 0 && p.spiderChecksLeft.Add(-1) >= 0 {
		agent &^= needsSpiderCheck
		if isKnownSpider(header) {
			agent = agent.AsBot()
		}
		// The first slot shadows the entry that this one supersedes.
		p.probation.put(hash, uint16(agent))
		if found {
			p.protected.put(hash, uint16(agent))
		}
	}
	return agent &^ needsSpiderCheck
}

// getCached promotes an entry that it finds in probation to protected.
func (p *Parser) getCached(hash uint64) (agent Agent, found bool) {
	if value, ok := p.protected.get(hash); ok {
		return Agent(value), true
	}
	value, found := p.probation.get(hash)
	if found {
		p.protected.put(hash, value)
	}
	return Agent(value), found
}

func truncateHeader(header []byte) []byte { return header[:min(len(header), maxHeaderLength)] }

// A hashCache is a lock-free, two-way set-associative cache of 16-bit values. The low bits
// of a hash choose a pair of slots, and its high 48 bits share a word with the value.
type hashCache [hashCacheSetCount][2]atomic.Uint64

// hashCacheSetCount makes a hashCache 256 KiB.
const hashCacheSetCount = 1 << 14

func (m *hashCache) get(hash uint64) (value uint16, ok bool) {
	pair := &m[hash%uint64(len(m))]
	for i := range pair {
		if word := pair[i].Load(); word>>16 == hash>>16 {
			return uint16(word), true
		}
	}
	return 0, false
}

func (m *hashCache) put(hash uint64, value uint16) {
	pair := &m[hash%uint64(len(m))]
	pair[1].Store(pair[0].Swap(hash>>16<<16 | uint64(value)))
}
