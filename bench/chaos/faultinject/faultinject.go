// Package faultinject is compiled into the chaos harness's nodes by an overlay, so that the product
// needs no test switches. It provides a wall clock that the harness can skew, and a source address
// that identifies the node's connections. It must import no other package of Terse.
package faultinject

import (
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// The environment variables that hold the path of a node's Clock file and its source IP address.
const (
	ClockVariable  = "CHAOS_CLOCK"
	SourceVariable = "CHAOS_SOURCE"
)

// A Clock is a wall clock that is skewed by whole seconds. The skew is in shared
// memory, so that a change takes effect immediately, even in a paused process.
type Clock struct{ skewSeconds *atomic.Int64 }

// OpenClock maps the file at path for the lifetime of the process.
func OpenClock(path string) (Clock, error) {
	const size = 8 // one int64
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return Clock{}, err
	}
	defer file.Close()
	sizeErr := file.Truncate(size)
	memory, err := syscall.Mmap(int(file.Fd()), 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	return Clock{(*atomic.Int64)(unsafe.Pointer(unsafe.SliceData(memory)))}, errors.Join(sizeErr, err)
}

// SetSkew steps the clock to the true time plus skew.
func (c Clock) SetSkew(skew time.Duration) { c.skewSeconds.Store(int64(skew / time.Second)) }

// wallSecondsShift is the bit offset of the wall-clock seconds in the first word of a time.Time.
const wallSecondsShift = 30

// Now is time.Now on a machine whose clock has been stepped: the wall time is skewed, and the
// monotonic reading is not. Time.Add would shift both, so Now changes the seconds field directly.
func (c Clock) Now() time.Time {
	now := time.Now()
	*(*int64)(unsafe.Pointer(&now)) += c.skewSeconds.Load() << wallSecondsShift
	return now
}

var getProcessClock = sync.OnceValue(func() Clock {
	c, err := OpenClock(os.Getenv(ClockVariable))
	if err != nil {
		panic(err)
	}
	return c
})

// Now replaces time.Now.
func Now() time.Time { return getProcessClock().Now() }

// Since replaces time.Since.
func Since(t time.Time) time.Duration { return Now().Sub(t) }

// Until replaces time.Until.
func Until(t time.Time) time.Duration { return t.Sub(Now()) }

// GetSourceAddr returns the LocalAddr for every net.Dialer.
func GetSourceAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(os.Getenv(SourceVariable))} }
