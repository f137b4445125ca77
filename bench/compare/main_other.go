//go:build !linux

package main

import "log"

func main() {
	log.Fatal("the comparison requires Linux, to pin processes to cores and read their CPU time")
}
