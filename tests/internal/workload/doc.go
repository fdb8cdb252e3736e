// Package workload puts clients to work on a grid, and judges what they saw.
//
// A [Load] records every call of its clients, over any mix of interfaces, and checks
// that the history is linearizable. A [Dataset] is bulk data that can be read back
// without being kept. A [Flood] writes as fast as the grid allows.
package workload
