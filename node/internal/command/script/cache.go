package script

// generationSize is half of what a Cache holds at most.
const generationSize = 8 << 20

// Cache keeps the scripts that were used last. It does so in two generations, and drops the
// older whole when the younger is full. The zero value is empty.
type Cache[V interface{ Footprint() int }] struct {
	young, old map[SHA]V
	youngSize  int
}

// Get returns a script, and counts that as a use.
func (c *Cache[V]) Get(sha SHA) (v V, found bool) {
	if v, found = c.young[sha]; !found {
		if v, found = c.old[sha]; found {
			c.Put(sha, v)
		}
	}
	return v, found
}

// Put adds a script.
func (c *Cache[V]) Put(sha SHA, v V) {
	c.Delete(sha)
	if c.young == nil || c.youngSize+v.Footprint() > generationSize {
		c.young, c.old, c.youngSize = map[SHA]V{}, c.young, 0
	}
	c.young[sha], c.youngSize = v, c.youngSize+v.Footprint()
}

// Delete removes a script, if it is there.
func (c *Cache[V]) Delete(sha SHA) {
	if v, found := c.young[sha]; found {
		c.youngSize -= v.Footprint()
	}
	delete(c.young, sha)
	delete(c.old, sha)
}
