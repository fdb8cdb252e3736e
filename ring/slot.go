package ring

import "bytes"

// Slots is the number of hash slots, as in Redis Cluster.
const Slots = 16384

// Slot returns the Redis Cluster slot of key. If the key has a non-empty
// {hash tag}, only the tag is hashed.
func Slot(key []byte) int {
	if open := bytes.IndexByte(key, '{'); open >= 0 {
		if n := bytes.IndexByte(key[open+1:], '}'); n > 0 {
			key = key[open+1 : open+1+n]
		}
	}
	var crc uint16
	for _, b := range key {
		crc = crc<<8 ^ crcTable[byte(crc>>8)^b]
	}
	return int(crc % Slots)
}

// SegmentOf returns the segment that holds slot in a grid of so many segments.
func SegmentOf(slot, segments int) int { return slot * segments / Slots }

// FirstSlot returns the lowest slot of segment. The segment's run of slots ends
// just before FirstSlot(segment+1, segments).
func FirstSlot(segment, segments int) int { return (segment*Slots + segments - 1) / segments }

// crcTable drives CRC-16/XMODEM a byte at a time.
var crcTable = func() (table [256]uint16) {
	const polynomial = 0x1021
	for i := range table {
		crc := uint16(i) << 8
		for range 8 {
			crc = crc<<1 ^ (crc>>15)*polynomial
		}
		table[i] = crc
	}
	return table
}()
