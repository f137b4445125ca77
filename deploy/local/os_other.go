//go:build !linux

package local

import "syscall"

// Only Linux can kill a child when its parent exits.
func newParentDeathAttributes() *syscall.SysProcAttr { return nil }

func waitUntilStopped(int) {}

func hasDirectIO(string) bool { return false }
