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
	for ; len(key) >= 4; key = key[4:] {
		crc = crcTables[3][byte(crc>>8)^key[0]] ^ crcTables[2][byte(crc)^key[1]] ^ crcTables[1][key[2]] ^ crcTables[0][key[3]]
	}
	for _, b := range key {
		crc = crc<<8 ^ crcTables[0][byte(crc>>8)^b]
	}
	return int(crc % Slots)
}

// SegmentOf returns the segment that holds slot in a grid of so many segments.
func SegmentOf(slot, segments int) int { return slot * segments / Slots }

// FirstSlot returns the lowest slot of segment. The segment's run of slots ends
// just before FirstSlot(segment+1, segments).
func FirstSlot(segment, segments int) int { return (segment*Slots + segments - 1) / segments }

// crcTables drive CRC-16/XMODEM. Table n has the CRC of each byte followed by n zeros.
var crcTables = func() (tables [4][256]uint16) {
	const polynomial = 0x1021
	for i := range 256 {
		crc := uint16(i) << 8
		for n := range tables {
			for range 8 {
				crc = crc<<1 ^ (crc>>15)*polynomial
			}
			tables[n][i] = crc
		}
	}
	return tables
}()
