package clicks

import (
	"bytes"
	"sync"

	"terse/internal/clicks/aggregate"
	"terse/internal/clicks/visitor"
)

// maxAuthorities is the number of distinct referrers in one flush. Further ones count as aggregate.Other.
const maxAuthorities = 8192

// An aggregator turns buffered clicks into sections, with one entry for each link. A
// section is the encoded sums of many links (see aggregate.Writer), and a batch is
// a concatenation of sections.
type aggregator struct {
	mu       sync.Mutex
	subjects aggregate.Interner
	clicks   aggregate.Groups[labelSet] // by subject ID
	writers  [bucketCount]aggregate.Writer
	labeler  labeler
}

// A labelSet holds the IDs of a click's labels: hour, agent, country and referrer.
type labelSet [4]uint32

// aggregateBuffer moves every buffered click to the outbox of its link's bucket.
func (c *Counter) aggregateBuffer() {
	a := &c.aggregator
	a.mu.Lock()
	defer a.mu.Unlock()
	defer a.reset()

	var pace pacer
	for i := range c.buffer.stripes {
		encoded := c.buffer.stripes[i].drain()
		for len(encoded) > 0 {
			encoded = a.readChunk(encoded, c.agents)
			pace.recordWork(aggregate.ChunkSize)
		}
	}
	c.metrics.clicks.Add(float64(a.clicks.Len()))
	a.clicks.Sort(a.subjects.Len())
	for subjectID := range uint32(a.subjects.Len()) {
		subject := a.subjects.Get(subjectID)
		a.writers[c.getBucket(string(subject))].Add(subject, a.computeSum(subjectID))
		pace.recordWork(1)
	}
	for b := range bucket(bucketCount) {
		c.enqueueSections(b, a.writers[b].Take())
	}
}

// readChunk groups up to aggregate.ChunkSize clicks of encoded by subject.
func (a *aggregator) readChunk(encoded []byte, agents *visitor.Parser) (rest []byte) {
	var (
		click      bufferedClick
		count      int
		subjects   [aggregate.ChunkSize][]byte
		labels     [aggregate.ChunkSize]labelSet
		subjectIDs [aggregate.ChunkSize]uint32
	)
	for ; count < aggregate.ChunkSize && len(encoded) > 0; count++ {
		encoded = click.decodeFrom(encoded)
		click.resolveAgent(agents)
		subjects[count] = click.subject
		a.labeler.assignLabels(&click, &labels[count])
	}
	a.subjects.AddAll(subjects[:count], &subjectIDs)
	a.clicks.AddAll(subjectIDs[:count], labels[:count])
	return encoded
}

// computeSum returns the sum of one subject's clicks. The next call reuses it.
func (a *aggregator) computeSum(subjectID uint32) *aggregate.Sum {
	clicks := a.clicks.Get(subjectID)
	sum := &a.labeler.sum
	sum.Reset()
	sum.Clicks = uint64(len(clicks))
	for i := range clicks {
		for _, labelID := range &clicks[i] {
			if labelID != noLabel {
				sum.Add(labelID, 1)
			}
		}
	}
	sum.LimitLabels()
	return sum
}

func (a *aggregator) reset() {
	if a.clicks.Len() > 0 {
		a.labeler = labeler{}
	}
	a.subjects.Reset()
	a.clicks.Reset()
}

// A labeler caches the label IDs of one flush, so that each label is built once.
type labeler struct {
	sum  aggregate.Sum
	hour uint32

	// These hold a label ID plus one. So the zero value minus one is noLabel.
	hourID     uint32 // of hour
	agentIDs   [visitor.AgentCount]uint32
	countryIDs [visitor.CountryCount]uint32

	authorities     aggregate.Interner
	referrerIDs     []uint32 // by authority ID
	lastAuthorityID uint32   // checked first, because consecutive clicks often share a referrer
	otherReferrerID uint32
}

// noLabel is the ID of an unknown value, which is not stored.
const noLabel = ^uint32(0)

func (l *labeler) assignLabels(click *bufferedClick, labels *labelSet) {
	if click.hour != l.hour {
		l.hour = click.hour
		l.hourID = 0
	}
	agentID := &l.agentIDs[click.agent]
	countryID := &l.countryIDs[click.country]
	// One combined test keeps the three calls off the common path.
	if l.hourID == 0 || *agentID == 0 && click.agent != 0 || *countryID == 0 && click.country != 0 {
		l.internIfMissing(&l.hourID, aggregate.Hour, click.hour)
		l.internIfMissing(agentID, aggregate.Agent, uint32(click.agent))
		l.internIfMissing(countryID, aggregate.Country, uint32(click.country))
	}
	labels[0] = l.hourID - 1
	labels[1] = *agentID - 1
	labels[2] = *countryID - 1
	labels[3] = l.getReferrerID(click.authority)
}

// internIfMissing fills in cachedID. A value of 0 is unknown, and stays noLabel.
func (l *labeler) internIfMissing(cachedID *uint32, kind aggregate.Kind, value uint32) {
	if *cachedID == 0 && value != 0 {
		*cachedID = l.sum.InternLabel(kind.NewNumberLabel(uint64(value))) + 1
	}
}

func (l *labeler) getReferrerID(authority []byte) uint32 {
	if len(l.referrerIDs) > 0 && bytes.Equal(authority, l.authorities.Get(l.lastAuthorityID)) {
		return l.referrerIDs[l.lastAuthorityID]
	}
	if authorityID, found := l.authorities.Find(authority); found {
		l.lastAuthorityID = authorityID
		return l.referrerIDs[authorityID]
	}
	if len(l.referrerIDs) >= maxAuthorities && len(authority) > 0 {
		return l.otherReferrerID
	}
	labelID := l.sum.InternLabel(aggregate.Referrer.NewTextLabel(visitor.GetHostLabel(authority)))
	l.authorities.Add(authority)
	l.referrerIDs = append(l.referrerIDs, labelID)
	if len(l.referrerIDs) == maxAuthorities {
		l.otherReferrerID = l.sum.InternLabel(aggregate.Referrer.NewTextLabel(aggregate.Other))
	}
	return labelID
}
