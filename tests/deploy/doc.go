// Package deploy tests what an operator is given: the files under deploy/, the
// ways of logging in to NATS, and the programs as they are released.
package deploy
