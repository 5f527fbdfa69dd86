"""URLs, dates, numbers and names: the only place that parses or repairs a value."""
