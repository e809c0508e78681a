"""Every Redis key and command of ours. The store is the truth; a Celery message only points into it."""
