"""The parts that an agent is handed. Each is made on first use, so an agent pays only for what it asks for."""
