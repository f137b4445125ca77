package request

import (
	"bufio"
	"errors"
	"io"

	"github.com/valyala/fasthttp"
)

// StreamResponse sends what write produces as a chunked body. If write fails,
// the connection closes without the terminating chunk, so that the client
// reports an incomplete transfer. SetBodyStreamWriter always sends that chunk.
func (c *Context) StreamResponse(write func(*bufio.Writer) error) {
	stream := &abortableStream{}
	stream.ReadCloser = fasthttp.NewStreamReader(func(output *bufio.Writer) { stream.writeErr = write(output) })
	c.SetBodyStream(stream, UnknownLength)
}

type abortableStream struct {
	io.ReadCloser
	writeErr error // set before ReadCloser returns io.EOF
}

func (s *abortableStream) Read(buffer []byte) (int, error) {
	count, err := s.ReadCloser.Read(buffer)
	if errors.Is(err, io.EOF) && s.writeErr != nil {
		return count, s.writeErr
	}
	return count, err
}
