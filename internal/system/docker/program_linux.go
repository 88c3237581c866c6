package docker

import "syscall"

// childAttributes ends the program along with Arbiter, so that it cannot go on behind the back of a recovery.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
