package bench

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"terse/internal/retry"
)

// portableBufferSize is small, because each connection has its own buffer.
const portableBufferSize = 16 << 10

// runPortableDriver does a worker's I/O with a goroutine and a net.Conn for each connection.
func runPortableDriver(ctx context.Context, w *worker) error { //nolint:unparam // the signature of every driver
	var workerMu sync.Mutex
	var group sync.WaitGroup
	for i := range w.exchanges {
		group.Go(func() {
			c := portableConn{exchange: &w.exchanges[i], buffer: make([]byte, portableBufferSize)}
			defer c.close()
			for c.sendNextRequest(ctx, w, &workerMu) {
			}
		})
	}
	group.Wait()
	return nil
}

type portableConn struct {
	*exchange
	conn   net.Conn
	buffer []byte
}

// sendNextRequest makes one request. It returns false if none remains or ctx has ended.
func (c *portableConn) sendNextRequest(ctx context.Context, w *worker, workerMu *sync.Mutex) bool {
	workerMu.Lock()
	now := w.now()
	hasRequest := w.hasMoreRequests(ctx, now) && w.prepareRequest(c.exchange, now)
	workerMu.Unlock()
	if !hasRequest {
		return false
	}
	if c.dueTime > now && retry.Sleep(ctx, c.dueTime-now) != nil {
		return false
	}
	c.sendTime = w.now()
	err := c.roundTrip(time.Now().Add(w.load.Timeout))
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = errTimeout
	}
	workerMu.Lock()
	isReusable := w.finishRequest(c.exchange, w.now(), err)
	workerMu.Unlock()
	if !isReusable {
		c.close()
	}
	return err == nil || retry.Sleep(ctx, reconnectDelay) == nil
}

func (c *portableConn) roundTrip(deadline time.Time) error {
	if c.conn == nil {
		if err := c.dial(deadline); err != nil {
			return err
		}
	}
	if err := c.conn.SetDeadline(deadline); err != nil {
		return err
	}
	_, err := c.conn.Write(c.head)
	if err == nil && c.body != nil {
		_, err = c.conn.Write(c.body)
	}
	for err == nil {
		var n int
		n, err = c.conn.Read(c.buffer)
		isComplete, parseErr := c.response.parse(c.buffer[:n])
		if isComplete || parseErr != nil {
			return parseErr
		}
	}
	return err
}

func (c *portableConn) dial(deadline time.Time) error {
	conn, err := (&net.Dialer{Deadline: deadline}).Dial("tcp", c.address)
	if err != nil {
		return err
	}
	c.conn = conn
	if c.usesTLS {
		serverName, _, _ := net.SplitHostPort(c.address)
		c.conn = tls.Client(conn, &tls.Config{ServerName: serverName})
	}
	// Closing with a reset avoids TIME_WAIT, which would exhaust the ephemeral ports.
	return conn.(*net.TCPConn).SetLinger(0)
}

func (c *portableConn) close() {
	if c.conn != nil {
		_ = c.conn.Close()
	}
	c.conn = nil
	c.requestCount = 0
}
