// Package faults tests Pushgrid's promises with real processes and real NATS
// servers, on loopback. Each test is a short story: start a grid, put clients to
// work, break something, and check what the clients saw and what is left.
//
// Times are logged, never asserted; run with -v to see them. The long tests run only
// with PUSHGRID_SOAK=1. PUSHGRID_SOAK_LOAD shortens the ten minutes of full load.
package faults
