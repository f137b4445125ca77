//go:build !linux

package bench

var runNativeDriver = runPortableDriver
