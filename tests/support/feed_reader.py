"""A client that follows the event feed."""


class FeedReader:
    def __init__(self, client, query="", cursor=""):
        self._client, self._query, self._cursor = client, query, cursor
        self.received_events = []

    def read_to_end(self):
        """Fetch pages until one is empty, and return the type of every event received so far."""
        while True:
            page = self._client.get(f"/events?limit=7&after={self._cursor}{self._query}")
            self._cursor = page["next"]
            self.received_events += page["items"]
            if not page["items"]:
                return [event["type"] for event in self.received_events]
