package cassandra

import "time"

// SetClock replaces the clock that expires rows whose expiry is after maxTTLExpiry.
func (s *Store) SetClock(now func() time.Time) { s.now = now }
