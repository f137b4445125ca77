package clicks

import (
	"encoding/binary"
	"net/netip"
	"runtime"
	"sync"
	"time"

	"terse/internal/clicks/aggregate"
	"terse/internal/clicks/visitor"
)

const secondsPerHour = int64(time.Hour / time.Second)

// A Visit holds the request attributes that statistics use. Any field may be empty.
type Visit struct {
	UserAgent, Referrer []byte
	// Country is the value of Settings.CountryHeader, if a trusted proxy sent it.
	Country []byte
	// IP is used only for a country lookup, and only if NeedsIP. It is never stored.
	IP netip.Addr
	// IsPrefetch marks a speculative request, which counts as a bot's.
	IsPrefetch bool
}

// NeedsIP reports whether RecordClick uses Visit.IP.
func (c *Counter) NeedsIP() bool { return c.geoIP != nil }

// RecordClick counts one click on subject, which must be shorter than 64 KiB.
// It does no I/O and retains none of the slices.
func (c *Counter) RecordClick(subject []byte, visit Visit, now time.Time) {
	country := visitor.ParseCountry(visit.Country)
	if country == 0 && c.geoIP != nil {
		country = c.geoIP.LookupCountry(visit.IP)
	}
	agent, deferredAgent := c.agents.Lookup(visit.UserAgent)
	if visit.IsPrefetch {
		agent = agent.AsBot()
	}
	c.buffer.add(&bufferedClick{
		subject:       subject,
		authority:     visitor.ExtractAuthority(visit.Referrer),
		hour:          uint32(max(0, now.Unix()) / secondsPerHour),
		agent:         agent,
		deferredAgent: deferredAgent,
		country:       country,
	})
}

// A bufferedClick is one entry of the clickBuffer. Its encoding never leaves the process.
type bufferedClick struct {
	subject   []byte
	authority []byte // of the referrer
	hour      uint32 // since the Unix epoch
	agent     visitor.Agent
	country   visitor.Country
	// deferredAgent is a User-Agent header that was not in the cache. If it is
	// set, agent says only whether the click is a prefetch.
	deferredAgent []byte
}

// An encoded click is a header followed by subject, authority and deferredAgent.
// The header packs the fixed-size fields into 8 bytes, then has the three lengths.
const (
	lengthsOffset     = 8
	agentLengthOffset = 12
	clickHeaderSize   = 14
)

// resolveAgent completes c.agent from c.deferredAgent.
func (c *bufferedClick) resolveAgent(agents *visitor.Parser) {
	if len(c.deferredAgent) == 0 {
		return
	}
	isPrefetch := c.agent.IsBot()
	c.agent = agents.Parse(c.deferredAgent)
	if isPrefetch {
		c.agent = c.agent.AsBot()
	}
}

func (c *bufferedClick) appendTo(out []byte) []byte {
	out = binary.LittleEndian.AppendUint64(out, uint64(c.hour)<<32|uint64(c.agent)<<16|uint64(c.country))
	out = binary.LittleEndian.AppendUint32(out, uint32(len(c.subject))<<16|uint32(len(c.authority)))
	out = binary.LittleEndian.AppendUint16(out, uint16(len(c.deferredAgent)))
	out = append(out, c.subject...)
	out = append(out, c.authority...)
	return append(out, c.deferredAgent...)
}

// decodeFrom reads the first click of encoded. The click's slices alias encoded.
func (c *bufferedClick) decodeFrom(encoded []byte) (rest []byte) {
	packed := binary.LittleEndian.Uint64(encoded)
	c.hour = uint32(packed >> 32)
	c.agent = visitor.Agent(packed >> 16)
	c.country = visitor.Country(packed)

	lengths := binary.LittleEndian.Uint32(encoded[lengthsOffset:])
	subjectEnd := clickHeaderSize + lengths>>16
	authorityEnd := subjectEnd + lengths&0xffff
	agentEnd := authorityEnd + uint32(binary.LittleEndian.Uint16(encoded[agentLengthOffset:]))
	c.subject = encoded[clickHeaderSize:subjectEnd]
	c.authority = encoded[subjectEnd:authorityEnd]
	c.deferredAgent = encoded[authorityEnd:agentEnd]
	return encoded[agentEnd:]
}

// A clickBuffer is a striped append-only log. The stripe depends on the processor
// and not on the link, so a hot link causes no lock contention.
type clickBuffer struct {
	stripes    []stripe
	lastStripe sync.Pool // of *stripe: the one that this processor used last
}

const cacheLineSize = 64

type stripe struct {
	mu      sync.Mutex
	encoded []byte
	spare   []byte // owned by the caller of drain
	next    *stripe
	_       [cacheLineSize]byte // prevents false sharing
}

func newClickBuffer() *clickBuffer {
	buffer := &clickBuffer{stripes: make([]stripe, runtime.GOMAXPROCS(0)+1)}
	for i := range buffer.stripes {
		buffer.stripes[i].next = &buffer.stripes[(i+1)%len(buffer.stripes)]
	}
	buffer.lastStripe.New = func() any { return &buffer.stripes[0] }
	return buffer
}

func (b *clickBuffer) add(click *bufferedClick) {
	s, _ := b.lastStripe.Get().(*stripe)
	if !s.mu.TryLock() {
		s = s.next // contended, so this processor changes stripe
		s.mu.Lock()
	}
	s.encoded = click.appendTo(s.encoded)
	s.mu.Unlock()
	b.lastStripe.Put(s)
}

// drain empties the stripe and returns its clicks, which are valid until the next call.
func (s *stripe) drain() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.encoded, s.spare = aggregate.ReuseBuffer(s.spare), s.encoded
	return s.spare
}
