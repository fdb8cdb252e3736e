//go:build !linux

package rig

import "syscall"

// dieWithParent can ask for nothing here. Children share the process group, so
// Ctrl-C still reaches them.
func dieWithParent() *syscall.SysProcAttr { return nil }
