// Package qr draws QR codes.
package qr

import (
	"bufio"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"

	"github.com/yeqown/go-qrcode/v2"
)

const (
	// quietZone is the margin that scanners need, in modules.
	quietZone = 4
	// pixelsPerModule makes a printed code sharp.
	pixelsPerModule = 16
)

// A Code is a square of dark and light modules, by row.
type Code [][]bool

// Encode returns the code of text, with medium error correction.
func Encode(text string) (Code, error) {
	encoded, err := qrcode.NewWith(text, qrcode.WithEncodingMode(qrcode.EncModeByte),
		qrcode.WithErrorCorrectionLevel(qrcode.ErrorCorrectionMedium))
	if err != nil {
		return nil, err
	}
	var writer matrixWriter
	err = encoded.Save(&writer)
	return writer.Code, err
}

// A matrixWriter is a qrcode.Writer that keeps the modules.
type matrixWriter struct{ Code }

func (c *matrixWriter) Write(matrix qrcode.Matrix) error {
	c.Code = matrix.Bitmap()
	return nil
}

func (c *matrixWriter) Close() error { return nil }

func (c Code) sideLength() int { return len(c) + 2*quietZone }

// darkModules yields the coordinates of each dark module, offset by quietZone.
func (c Code) darkModules(yield func(x, y int) bool) {
	for y, row := range c {
		for x, dark := range row {
			if dark && !yield(x+quietZone, y+quietZone) {
				return
			}
		}
	}
}

// WriteSVG writes the code as a vector image.
func (c Code) WriteSVG(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %[1]d" `+
		`width="%d" height="%[2]d" shape-rendering="crispEdges">`+
		`<rect width="100%%" height="100%%" fill="#fff"/><path d="`, c.sideLength(), c.sideLength()*pixelsPerModule)
	for x, y := range c.darkModules {
		fmt.Fprintf(out, "M%d %dh1v1h-1z", x, y)
	}
	fmt.Fprintln(out, `"/></svg>`)
	return out.Flush()
}

// WritePNG writes the code as a bitmap.
func (c Code) WritePNG(w io.Writer) error {
	size := c.sideLength() * pixelsPerModule
	bitmap := image.NewPaletted(image.Rect(0, 0, size, size), color.Palette{color.White, color.Black})
	for x, y := range c.darkModules {
		for pixel := range pixelsPerModule * pixelsPerModule {
			bitmap.SetColorIndex(x*pixelsPerModule+pixel%pixelsPerModule, y*pixelsPerModule+pixel/pixelsPerModule, 1)
		}
	}
	return png.Encode(w, bitmap)
}
