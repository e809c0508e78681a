"""What a worker does: its Celery tasks, its heartbeat, and its quarantine."""
