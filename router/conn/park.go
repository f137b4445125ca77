package conn

import "sync/atomic"

// Parking frees the 50 KB that fasthttp holds for an idle connection.
//
// Once the connection has been idle for a second or two, Read returns io.EOF to
// fasthttp, and the Close that follows leaves the socket open. When the next
// byte arrives, Accept returns the connection again.
type parkingState struct {
	isAllowed   bool
	isRequested atomic.Bool // Read has returned io.EOF, and Close must park
	firstByte   []byte      // read while parked, and not yet returned by Read
}

// AllowParking sets whether the connection may be parked: the reader must be between
// requests and hold no state for the next one, which rules out TLS. Only the reader may call it.
func (c *Conn) AllowParking(isAllowed bool) { c.parking.isAllowed = isAllowed }

func (p *parkingState) readFirstByte(buffer []byte) int {
	count := copy(buffer, p.firstByte)
	if count > 0 {
		p.firstByte = nil
	}
	return count
}

// parkConn returns false if the listener is closed.
func (l *Listener) parkConn(c *Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isClosed {
		return false
	}
	l.parkedConns[c] = struct{}{}
	go func() {
		hasRequest := c.waitForFirstByte()
		if !l.unparkConn(c, hasRequest) {
			_ = c.Close()
		}
	}()
	return true
}

// waitForFirstByte returns false if the connection ends or expires first.
func (c *Conn) waitForFirstByte() bool {
	c.AllowParking(false)
	firstByte := make([]byte, 1)
	if count, _ := c.Read(firstByte); count == 0 {
		return false
	}
	c.parking.firstByte = firstByte
	return true
}

// unparkConn queues c for Accept if it has a request and the listener is open, and reports whether it did.
func (l *Listener) unparkConn(c *Conn, hasRequest bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.parkedConns, c)
	if l.isClosed || !hasRequest {
		return false
	}
	l.unparkedConns = append(l.unparkedConns, c)
	_ = l.SetDeadline(pastDeadline) // interrupts Accept
	return true
}

func (l *Listener) popUnparkedConn() *Conn {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.unparkedConns) == 0 {
		return nil
	}
	c := l.unparkedConns[0]
	l.unparkedConns = l.unparkedConns[1:]
	return c
}
